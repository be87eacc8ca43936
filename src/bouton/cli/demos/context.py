"""What a demo works with: a folder, the user's flags, and a way to run commands in view."""

from pathlib import Path

from bouton.cli.main import run
from bouton.cli.pages import show_page
from bouton.core.errors import InputError
from bouton.display.animation import Animation
from bouton.display.page import Page
from bouton.display.terminal import command_line, show


class DemoContext:
    def __init__(self, folder: str, seed: int, threads: int | None, quiet: bool) -> None:
        self.folder, self.seed, self.threads, self.quiet = Path(folder), seed, threads, quiet
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error

    def show_page(self, page: Page, name: str) -> None:
        """Print a page, and leave it in the folder with its pictures."""
        show_page(page)
        page.write(self.folder / name)
        show()
        show(f"The same with pictures: {self.folder / name}")

    def save_animation(self, animation: Animation, name: str, what: str) -> None:
        for suffix in "gif", "html":
            animation.save(path := self.folder / f"{name}.{suffix}")
        show(f"{what}, animated: {path} and .gif")

    def suggest(self, *words: object) -> None:
        show(f"Try: {command_line(*words)}", "cyan")

    def run(self, *words: object, seeded: bool = False) -> None:
        """Print a `bouton` command, then run it. Only a `seeded` one takes the seed."""
        extra = ["--seed", self.seed] * bool(seeded and self.seed)
        extra += ["--threads", self.threads] * (self.threads is not None) + ["--quiet"] * self.quiet
        show()
        show(f"$ {command_line(*words, *extra)}", "bold cyan")
        run([str(word) for word in (*words, *extra)])
