"""Read handwritten digits, from folders of images, and see how much damage the model survives."""

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

from bouton.cli.demos.context import DemoContext
from bouton.display.terminal import show
from bouton.network.network import Network

_MOST_INK, _ONE_TEST_IN = 16, 5


def run_demo(context: DemoContext) -> None:
    show("Which digit is this?", "bold")
    show(
        "The images are the 1,797 digits of 8 by 8 pixels that come with scikit-learn, from the "
        "UCI set Optical Recognition of Handwritten Digits (E. Alpaydin and C. Kaynak)."
    )
    digits = load_digits()
    training, tests = context.folder / "digits-train", context.folder / "digits-test"
    pixels = np.rint(digits.images * 255 / _MOST_INK).astype(np.uint8)
    for number, (image, digit) in enumerate(zip(pixels, digits.target, strict=True)):
        folder = (training if number % _ONE_TEST_IN else tests) / str(digit)
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{number:04}.png")
    model, report = context.folder / "digits.bouton", context.folder / "digits.html"
    context.run("train", training, "-o", model, seeded=True)
    context.run("inspect", model, tests, "--damage", "--report", report, seeded=True)
    # With no hidden layer, each neuron's weights become a picture of its digit.
    layer = Network([64, 10], output="softmax", seed=context.seed, weight_range=0.05)
    run = layer.train(digits.data / _MOST_INK, digits.target, epochs=5, record=True)
    animation = run.animate(outputs=[*"0123456789"], shape=(8, 8))
    show()
    context.save_animation(animation, "digits-learning", "Ten neurons learning a digit each")
