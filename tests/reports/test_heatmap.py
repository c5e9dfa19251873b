import io

import numpy as np
import pandas as pd
from PIL import Image

from shiftlab.reports import figures
from shiftlab.reports.document import Table


def test_a_long_name_is_not_cut_off():
    names = ["erm", "kd", "kd pretrain.frozen=true teacher=vit_small_patch14_dinov2.lvd142m"]
    frame = pd.DataFrame(np.eye(3), index=names, columns=names).reset_index()
    figure = figures.heatmap(Table("spearman", "Spearman", frame))
    pixels = np.asarray(Image.open(io.BytesIO(figure.png)).convert("L"))
    assert pixels[:, 0].min() == pixels[-1].min() == 255
