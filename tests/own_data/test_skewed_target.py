import json
from pathlib import Path

from tests.helpers import digit_image

TASK = "data.source=source data.target=new model.frozen=true pretrain.steps=200 steps=100"


def save(image, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def test_the_default_search_does_no_harm_where_the_target_lacks_most_classes(own):
    for digit in range(7):
        for number in range(30):
            save(digit_image(digit, number), f"source/{digit}/{number}.png")
        for number in range(40, 110) if digit in (3, 5) else ():
            save(digit_image(digit, number), f"new/{digit}-{number}.png")
            save(digit_image(digit, number), f"truth/{digit}/{number}.png")

    def accuracy(command, out, *words):
        own.command = command
        own.train(
            *TASK.split(), "data.batch_size=32", "pretrain.batch_size=32", *words, f"out={out}"
        )
        summary = " ".join(own.output.split())
        assert own.shiftlab("evaluate", out, "truth", "--out", f"{out}.json") == 0
        return json.loads(Path(f"{out}.json").read_text())["accuracy"], summary

    before, _ = accuracy("train", "plain", "method=source_only")
    harmed, warned = accuracy("train", "bold", "method=im", "validator=last", "optimizer.lr=0.01")
    assert harmed < before - 0.2
    assert "wrongly evened out" in warned
    selected, said = accuracy(
        "search", "best", "method=im,mcc", "search.trials=1", "optimizer.lr=0.01"
    )
    assert selected >= before - 0.02
    assert "The target looks skewed" in said
    assert "collapsed" not in said
