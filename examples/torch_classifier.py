"""A compact classifier in PyTorch that can stop and go on. It never imports TensorFlow.

my-datasets build cats --from dummy_data/cat_photos
python examples/torch_classifier.py cats --epochs 30 --checkpoint cats.pt
"""

import argparse
from pathlib import Path

import torch
from torch import nn

import my_datasets


def network(classes):
    def block(before, after):
        return nn.Sequential(nn.Conv2d(before, after, 3, stride=2, padding=1), nn.GroupNorm(1, after), nn.ReLU())

    return nn.Sequential(block(3, 16), block(16, 32), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, classes))


@torch.no_grad()
def accuracy(model, batches):
    hits = torch.cat([model(images).argmax(1) == labels for images, labels in batches])
    return f"{hits.sum()} of {len(hits)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", help="a dataset with labels, and the splits train and test")
    parser.add_argument("--classes", type=int, help="by default, as many as the dataset has")
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--checkpoint", type=Path, default="classifier.pt")
    arguments = parser.parse_args()

    settings = {"batch_size": 4, "size": 48, "framework": "torch", "as_supervised": True, "cache": "decoded"}
    train = my_datasets.batches(arguments.name, "train", augment=["flip", "crop"], seed=0, **settings)
    test = my_datasets.batches(arguments.name, "test", **settings)

    torch.manual_seed(0)
    model = network(arguments.classes or len(my_datasets.class_names(arguments.name)))
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    parts = {"model": model, "optimizer": optimizer, "batches": train}
    if arguments.checkpoint.exists():
        for key, state in torch.load(arguments.checkpoint).items():
            parts[key].load_state_dict(state)

    for epoch in range(train.state_dict()["epoch"], arguments.epochs):
        losses = []
        for images, labels in train:
            loss = nn.functional.cross_entropy(model(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        torch.save({key: part.state_dict() for key, part in parts.items()}, arguments.checkpoint)
        print(f"epoch {epoch + 1}: loss {sum(losses) / len(losses):.4f}, test {accuracy(model, test)}")


if __name__ == "__main__":
    main()
