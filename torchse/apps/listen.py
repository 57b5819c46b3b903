"""Run a blind listening test of quality (1 to 5) and of word recognition.

  torchse listen prepare CLEAN TREATMENT... -o TEST [--transcripts FILE]
  torchse listen serve TEST
  torchse listen analyse TEST

A treatment is a folder with the clean files' names, such as the noisy files or an enhancer's output.
"""

import argparse
import shlex
from collections import Counter
from pathlib import Path

from torchse.apps.progress import progress
from torchse.apps.terminal import say, tell
from torchse.errors import InputError, unknown
from torchse.listening.design import QUALITY, TASKS, WORDS, round_size, trials
from torchse.listening.store import PLAN, Store, write_plan

# Each action's options, with their defaults.
OPTIONS: dict[str, dict[str, object]] = {
    "prepare": dict.fromkeys(["output", "transcripts", "tests", "manifest"])
    | {"sentences": 72, "level": "own", "seed": 0},
    "serve": {"port": 8765},
    "analyse": {},
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", metavar="ACTION", help="prepare, serve or analyse")
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER", help="as above")
    add = parser.add_argument_group("prepare").add_argument
    add("-o", "--output", type=Path, metavar="TEST", help="the folder for the stimuli and the answers")
    add("--transcripts", type=Path, metavar="FILE", help="a table of file and text, for the word test")
    add("--tests", nargs="+", choices=TASKS, help="default: quality, and words if there are transcripts")
    add(
        "--manifest",
        type=Path,
        metavar="FILE",
        help="file, noise and snr (default: manifest.csv beside CLEAN)",
    )
    add("--sentences", type=int, metavar="N", help="the most in each test (default 72)")
    add("--level", choices=("own", "clean"), help="whose active level is matched (default own)")
    add("--seed", type=int, help="picks the sentences and each listener's order (default 0)")
    parser.add_argument_group("serve").add_argument("--port", type=int, help="default 8765")


def _prepare(arguments: argparse.Namespace) -> int:
    (clean, *sources), folder = arguments.folders, arguments.output
    tasks = list(dict.fromkeys(arguments.tests or (TASKS if arguments.transcripts else [QUALITY])))
    if not sources or folder is None:
        raise InputError("prepare needs CLEAN, one TREATMENT or more, and -o TEST")
    if WORDS in tasks and not arguments.transcripts:
        raise InputError("the word test needs --transcripts")
    if arguments.transcripts and WORDS not in tasks:
        say("--transcripts is not used: --tests leaves out the word test")
    if arguments.sentences < 1:
        raise InputError(f"--sentences must be 1 or more, not {arguments.sentences}")
    if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        cause = "already holds a test" if (folder / PLAN).exists() else "is not empty"
        raise InputError(f"{folder} {cause}: choose a new folder")

    from torchse.listening.preparation import Sounds, choose
    from torchse.listening.proctor import minutes
    from torchse.tables import manifest, names

    references, treatments, notes = names.partners(clean, names.labels(sources))
    files = [file for file in references if all(file in own for own in treatments.values())]
    conditions, unlisted = manifest.conditions(arguments.manifest, clean, files)
    for note in (*notes, *unlisted):
        say(note)
    sounds = Sounds(references, treatments, by_clean=arguments.level == "clean", warn=say)
    stimuli = choose(
        [file for file in files if file in conditions or not conditions],
        list(treatments),
        conditions,
        tasks=tasks,
        transcripts=arguments.transcripts,
        usable=sounds.usable,
        most=arguments.sentences,
        seed=arguments.seed,
    )
    with progress("Preparing", len(stimuli)) as update:
        sounds.write(folder, stimuli, update)
    write_plan(folder, stimuli, arguments.seed)
    heard = Counter(stimuli[index].task for index in trials(stimuli, 0, arguments.seed))
    shares = " and ".join(f"{count} in the {task} test" for task, count in heard.items())
    tell(f"Wrote {len(stimuli)} stimuli; each listener hears {shares}.")
    tell(
        f"That takes about {minutes(Store(folder))} min."
        f" A multiple of {round_size(stimuli)} listeners gives every stimulus the same number of answers."
    )
    tell(f"Next: torchse listen serve {shlex.quote(str(folder))}")
    return 0


def _store(arguments: argparse.Namespace) -> Store:
    if len(arguments.folders) > 1:
        raise InputError(f"{arguments.action} takes one folder, the test's")
    return Store(arguments.folders[0])


def _serve(arguments: argparse.Namespace) -> int:
    from torchse.listening.server import Server

    with Server(_store(arguments), arguments.port, say) as server:
        tell(f"Open {server.url} in a browser. Each answer is saved as it is given; Ctrl-C stops.")
        server.serve_forever()
    return 0


def _analyse(arguments: argparse.Namespace) -> int:
    from torchse.listening.analysis import analyse

    store = _store(arguments)
    count = analyse(store)
    tell(f"Wrote answers.csv, figure.pdf and report.html in {store.folder}, from {count} answers")
    return 0


def run(arguments: argparse.Namespace) -> int:
    actions = {"prepare": _prepare, "serve": _serve, "analyse": _analyse}
    if arguments.action not in actions:
        raise unknown("action", arguments.action, actions)
    for action, defaults in OPTIONS.items():
        for option, default in defaults.items():
            if getattr(arguments, option) is None:
                setattr(arguments, option, default)
            elif action != arguments.action:
                raise InputError(f"--{option} is an option of {action}, not of {arguments.action}")
    return actions[arguments.action](arguments)
