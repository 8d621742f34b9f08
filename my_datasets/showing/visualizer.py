"""This is the viewer that `tfds.show_examples` uses for our datasets.

The stock one fails on pairs, and fails on or misnames the label -1.
"""

from typing import Any

import tensorflow_datasets as tfds

from my_datasets.files import as_path
from my_datasets.stored.dataset import Stored
from my_datasets.stored.record import RECORD_NAME


def class_names(ds_info: tfds.core.DatasetInfo) -> list[str]:
    return list(getattr(ds_info.features["label"], "names", ())) if "label" in ds_info.features else []


class Visualizer(tfds.visualization.Visualizer):
    def match(self, ds_info: tfds.core.DatasetInfo) -> bool:
        return bool((tfds.core.Path(ds_info.data_dir) / RECORD_NAME).exists())

    def show(
        self,
        ds: Any,
        ds_info: tfds.core.DatasetInfo,
        rows: int = 3,
        cols: int = 3,
        plot_scale: float = 3.0,
        **options: Any,
    ) -> Any:
        from matplotlib import pyplot

        from my_datasets.showing import grid, tiles

        if key := options.get("image_key"):
            ds = ds.map(lambda example: {"image": example[key], "label": example.get("label", -1)})
        stored = Stored.at(as_path(ds_info.data_dir))
        columns = stored.columns if stored and not key else {}
        hints = tiles.Hints(columns, class_names(ds_info))
        figure = grid.draw(tiles.tiles_of(ds, rows * cols, hints), cols, plot_scale)
        pyplot.show()
        return figure
