"""What a demo works with: a folder, the user's flags, and a way to run commands in view."""

from pathlib import Path

from bouton.cli.main import run
from bouton.cli.terminal import command_line, show
from bouton.core.errors import InputError


class Stage:
    def __init__(self, folder: str, seed: int, threads: int | None, quiet: bool) -> None:
        self.folder, self.seed, self.threads, self.quiet = Path(folder), seed, threads, quiet
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error

    def run(self, *words: object, seeded: bool = False) -> None:
        """Print a `bouton` command, then run it. Only a `seeded` one takes the seed."""
        extra = ["--seed", self.seed] * bool(seeded and self.seed)
        extra += ["--threads", self.threads] * (self.threads is not None) + ["--quiet"] * self.quiet
        show()
        show(f"$ {command_line(*words, *extra)}", "bold cyan")
        run([str(word) for word in (*words, *extra)])
