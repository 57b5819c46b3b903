"""Model files on the Hugging Face Hub."""

import re
from pathlib import Path

from torchse.errors import InputError

# A path keeps only one of the two slashes.
ADDRESS = re.compile(r"hf://?(?P<repo>[\w.-]+/[\w.-]+)(?:@(?P<revision>[^/]+))?(?:/(?P<file>.+)|/)?")
USUAL_FILE = "model.safetensors"


def download(address: str) -> Path:
    """The file of `hf://owner/name[@revision][/file]` in the Hub's cache, which is fetched if it is stale."""
    if not (parts := ADDRESS.fullmatch(address)):
        raise InputError(f"expected hf://owner/name, with @revision and /file if need be, not '{address}'")
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise InputError(f"{address} needs huggingface_hub, which comes with torchse's `hub` extra") from None
    file = parts["file"] or USUAL_FILE
    try:
        return Path(hf_hub_download(parts["repo"], file, revision=parts["revision"]))
    except Exception as error:  # its errors share no base, and change with its version
        cause = " ".join(str(error).split())
        raise InputError(f"{address}: cannot get {file} from the Hub or its cache ({cause})") from None
