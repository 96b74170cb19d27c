"""Draw the README's picture from the demo's clip: python docs/make_picture.py [OUTPUT]"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import skstp
from skstp.cli.demo import make_clip

video, _ = make_clip()
sheet = {"frames": 4, "columns": 4}
figure, axes = plt.subplots(2, figsize=(10, 3.4), dpi=100, layout="constrained")
skstp.plot.plot_supervoxels(skstp.SupervoxelSegmenter().transform([video])[0], 100, ax=axes[0], **sheet)
skstp.plot.plot_tubes(skstp.propose(video), top="auto", ax=axes[1], **sheet).set_title("one tube for each object")
figure.canvas.draw()

output = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent / "images" / "demo.png"
picture = Image.fromarray(np.asarray(figure.canvas.buffer_rgba()))
picture.quantize(256, Image.Quantize.FASTOCTREE).save(output, optimize=True)  # a palette keeps the file small
