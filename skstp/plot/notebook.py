"""How `Tubes` shows itself in a notebook. There is no script in it, so it survives export and untrusted viewers."""

import numpy as np

from skstp.plot.colours import tube_colour
from skstp.plot.html import image_url, render
from skstp.plot.sheets import tubes_sheet
from skstp.tubes import Tubes

_TOP = 5


def tubes_html(tubes: Tubes) -> str:
    """Return a table of the first tubes, under a contact sheet if their video is at hand."""
    shown = tubes[:_TOP]
    picture = problem = None
    if tubes.video is not None:
        try:
            picture = image_url(tubes_sheet(shown, None, frames=4, columns=4))
        except (OSError, ValueError) as error:  # the file has moved or changed, and the table is still of use
            problem = str(error)
    rows = [
        {
            "id": tube_id,
            "colour": tube_colour(tube_id),
            "name": shown.names[rank] if shown.names else "",
            "score": "" if np.isnan(score) else f"{score:.2f}",
            "frames": shown.frames[present].tolist(),
        }
        for rank, (tube_id, score, present) in enumerate(
            zip(shown.ids.tolist(), shown.scores, shown.present, strict=True)
        )
    ]
    return render(
        "notebook.html", summary=repr(tubes), picture=picture, problem=problem, rows=rows, more=len(tubes) - len(shown)
    )
