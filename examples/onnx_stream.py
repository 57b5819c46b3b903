"""Clean a mono 16-bit WAV file with a model exported at its rate. This needs only onnxruntime and NumPy.

torchse export default -o default.onnx --sample-rate 48000
python examples/onnx_stream.py default.onnx noisy.wav clean.wav
"""

import sys
import wave

import numpy as np
import onnxruntime


class Graph:
    """Give it each `block_size` float32 samples as they come, and it returns the block before, cleaned."""

    def __init__(self, path):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options)
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.sample_rate, self.block_size = int(metadata["sample_rate"]), int(metadata["block_size"])
        self.state = np.zeros(self.session.get_inputs()[1].shape, np.float32)

    def __call__(self, samples):
        enhanced, self.state = self.session.run(None, {"samples": samples, "state": self.state})
        return enhanced


def clean(model_path, noisy, rate=None):
    """Floating-point samples in, as many out."""
    graph = Graph(model_path)
    if rate not in (None, graph.sample_rate):
        sys.exit(f"{model_path} is for {graph.sample_rate} Hz: export it with --sample-rate {rate}")
    size = graph.block_size
    # The output is one block late, so one more block goes in, and the first that comes out is dropped.
    blocks = np.pad(noisy.astype(np.float32), (0, -len(noisy) % size + size)).reshape(-1, size)
    return np.concatenate([graph(block) for block in blocks])[size : size + len(noisy)]


if __name__ == "__main__":
    model_path, source, target = sys.argv[1:]
    with wave.open(source) as reader:
        form = reader.getparams()
        if (form.nchannels, form.sampwidth) != (1, 2):
            sys.exit(f"{source} must be mono and 16 bit")
        noisy = np.frombuffer(reader.readframes(form.nframes), "<i2") / 32768
    enhanced = clean(model_path, noisy, form.framerate)
    with open(target, "xb") as file, wave.open(file, "wb") as writer:  # noqa: PTH123
        writer.setparams(form)
        writer.writeframes((enhanced * 32768).round().clip(-32768, 32767).astype("<i2"))
