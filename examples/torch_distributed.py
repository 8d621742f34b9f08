"""One classifier trained by several processes, each on its own share of every epoch.

my-datasets build cats --from dummy_data/cat_photos
torchrun --nproc-per-node 2 examples/torch_distributed.py cats
"""

import sys

import torch
from torch import distributed, nn
from torch_classifier import network

import my_datasets


def main(name):
    distributed.init_process_group("gloo")  # On GPUs, "nccl".
    share = {"worker_index": distributed.get_rank(), "num_workers": distributed.get_world_size()}
    settings = {"batch_size": 2, "size": 48, "framework": "torch", "as_supervised": True, **share}
    train = my_datasets.batches(name, "train", augment=True, **settings)
    test = my_datasets.batches(name, "test", **settings)

    model = nn.parallel.DistributedDataParallel(network(len(my_datasets.class_names(name))))
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for epoch in range(3):
        for images, labels in train:
            loss = nn.functional.cross_entropy(model(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

        # Workers may differ by a step here, so they use the bare module, and add up their counts at the end.
        with torch.no_grad():
            hits = torch.cat([model.module(images).argmax(1) == labels for images, labels in test])
        totals = torch.tensor([hits.sum(), len(hits)])
        distributed.all_reduce(totals)
        if distributed.get_rank() == 0:
            print(f"epoch {epoch + 1}: {len(train)} steps, test {totals[0]} of {totals[1]}")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1])
