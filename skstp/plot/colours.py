"""The colours of tubes, the same in every kind of picture."""

type Colour = tuple[int, int, int]

WHITE: Colour = (255, 255, 255)
# Bright, so that they show on footage and carry black text. White is kept for the ground truth.
# Eleven, so that the best tubes of shots, whose ids lie 10, 100 or 1000 apart, differ too.
TUBE_COLOURS: tuple[Colour, ...] = (
    (255, 214, 0),
    (0, 210, 255),
    (255, 92, 190),
    (110, 240, 80),
    (255, 130, 40),
    (170, 140, 255),
    (0, 235, 185),
    (255, 95, 95),
    (110, 165, 255),
    (215, 190, 140),
    (170, 190, 40),
)


def tube_colour(tube_id: int) -> Colour:
    return TUBE_COLOURS[tube_id % len(TUBE_COLOURS)]
