"""Five kinds of flower from 600 photos, scored on 400 others.

./dev bench photos [low|medium|high]   bouton at that effort
./dev bench photos peer                ResNet-18, fine-tuned in PyTorch
./dev bench photos batch               the time of one of its batches
./dev bench photos reference           the features against those of transformers, if installed
"""

import sys
from time import perf_counter, process_time

import numpy as np
from PIL import Image

import bouton
from benchmarks.common import SHARED

FLOWERS = SHARED / "data" / "photos" / "flowers"
SIDE, EPOCHS, BATCH = 224, 5, 32
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def flowers():
    """The paths and the classes to train on, and those to test on."""
    paths = sorted(FLOWERS.glob("*/*.jpg"))
    classes = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    test, train = np.split(np.random.RandomState(0).permutation(len(paths)), [400])
    return [([paths[n] for n in rows], classes[rows]) for rows in (train, test)]


def timed(work):
    wall, processor = perf_counter(), process_time()
    return work(), f"{perf_counter() - wall:.1f} s, {process_time() - processor:.1f} s of processor"


def run_bouton(effort):
    (paths, classes), (test, truth) = flowers()
    bouton.train(paths[:20], labels=classes[:20] % 2, effort="low")  # It downloads and compiles.
    model, time = timed(lambda: bouton.train(paths, labels=classes, effort=effort))
    accuracy = np.mean(model.predict(test) == truth)
    print(f"bouton: {accuracy:.2%} ({model.scores['accuracy']:.2%} cross-validated); {time}")


def read(paths, size=(SIDE, SIDE)):
    return np.array(
        [Image.open(path).convert("RGB").resize(size, Image.BILINEAR) for path in paths]
    )


def as_tensor(images):
    """Standardised, with the channels last in memory."""
    import torch

    return torch.from_numpy((images / np.float32(255) - MEAN) / DEVIATION).permute(0, 3, 1, 2)


class FineTuning:
    """All layers, by AdamW with one cycle and random mirroring; in bfloat16 where that is fast."""

    def __init__(self, steps):
        import timm
        import torch

        from bouton.compute.processor import HAS_FAST_BF16

        torch.manual_seed(0)
        network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=5)
        self.network = network.to(memory_format=torch.channels_last)
        self.optimizer = torch.optim.AdamW(network.parameters(), fused=True)
        self.schedule = torch.optim.lr_scheduler.OneCycleLR(self.optimizer, 2e-3, total_steps=steps)
        self.precision = torch.autocast("cpu", torch.bfloat16, enabled=bool(HAS_FAST_BF16))

    def step(self, x, y):
        import torch

        x = torch.where(torch.rand(len(x), 1, 1, 1) < 0.5, x.flip(3), x)
        with self.precision:
            loss = torch.nn.functional.cross_entropy(self.network(x), torch.from_numpy(y))
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.schedule.step()


def peer():
    import torch

    (paths, classes), (test, truth) = flowers()
    batches, rng = -(-len(paths) // BATCH), np.random.default_rng(0)
    tuning = FineTuning(EPOCHS * batches)

    def train():
        x = as_tensor(read(paths))
        for _ in range(EPOCHS):
            for rows in np.array_split(rng.permutation(len(x)), batches):
                tuning.step(x[rows], classes[rows])

    time = timed(train)[1]
    with torch.inference_mode():
        logits = torch.cat(list(map(tuning.network.eval(), as_tensor(read(test)).split(BATCH))))
    print(f"ResNet-18: {np.mean(logits.argmax(1).numpy() == truth):.2%}; {time}")


def batch():
    (paths, classes), _ = flowers()
    tuning, x = FineTuning(10), as_tensor(read(paths[:BATCH]))
    tuning.step(x, classes[:BATCH])  # The first chooses its kernels.
    time = timed(lambda: tuning.step(x, classes[:BATCH]))[1]
    print(f"One of {EPOCHS * len(paths) / BATCH:.0f} batches: {time}")


def reference():
    from transformers import Dinov2Model

    from bouton.preprocessing.images.extractor import FeatureExtractor
    from bouton.preprocessing.images.pretrained import DEFAULT, load_backbone

    network = Dinov2Model.from_pretrained(DEFAULT).requires_grad_(False)
    for height, width in (224, 224), (112, 168):
        images = read(flowers()[0][0][:2], (width, height))
        extractor = FeatureExtractor(load_backbone("auto", (height, width)), 3)
        found = [extractor.run(image.transpose(2, 0, 1) * np.uint16(257)) for image in images]
        tokens = network(as_tensor(images)).last_hidden_state.numpy()
        expected = np.hstack([tokens[:, 0], tokens[:, 1:].mean(axis=1)])
        error = np.abs(found - expected).max()
        print(f"{width} × {height}: off by at most {error:.1e}, of {expected.std():.2f} usual")


def main(arguments: list[str]) -> None:
    name, parts = (arguments or ["medium"])[0], {f.__name__: f for f in (peer, batch, reference)}
    if name in parts:
        parts[name]()
    elif name in ("low", "medium", "high"):
        run_bouton(name)
    else:
        sys.exit(__doc__)
