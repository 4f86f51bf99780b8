"""How the errors on the test set have fallen as labels were added."""

from contextlib import suppress

from labeltool.errors import LabeltoolError
from labeltool.learning.lessons import Classroom, chance_of_abnormal
from labeltool.records import CurvePoint, Progress, Verdict, staged
from labeltool.store import specimens
from labeltool.workflow.retrain import tested_specimens

SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)
FEWEST = 4


def learning_curve(classroom: Classroom, progress: Progress) -> list[CurvePoint]:
    """A model is fitted to the first labels, then to more, and each is thrown away. `unsure` goes by its score."""
    training, tested = specimens.labelled(classroom.workspace, "train"), tested_specimens(classroom.workspace)
    lessons = classroom.lessons(training, staged(progress, 0, 0.1))
    classroom.look_at(tested, staged(progress, 0.1, 0.2))
    cases = [
        ([pixels for *_, pixels in views], specimen.label.verdict == Verdict.ABNORMAL)
        for specimen in tested
        if specimen.label and (views := classroom.usable(specimen))
    ]
    # An import gives its labels all at once, often a class at a time, so those keep their random order.
    in_turn = sorted(lessons, key=lambda lesson: 0 if lesson.label.source == "import" else lesson.label.id)
    ids = list(dict.fromkeys(lesson.label.id for lesson in in_turn))
    sizes = sorted({size for share in SHARES if cases and (size := round(share * len(ids))) >= FEWEST})
    points = []
    for step, size in enumerate(sizes):
        first, stage = (
            set(ids[:size]),
            staged(progress, 0.2 + 0.8 * step / len(sizes), 0.2 + 0.8 * (step + 1) / len(sizes)),
        )
        with suppress(LabeltoolError):  # Too few of one verdict among the first labels.
            network = classroom.fitted([lesson for lesson in lessons if lesson.label.id in first], stage)
            wrong = sum((chance_of_abnormal(network, views) >= 0.5) != abnormal for views, abnormal in cases)
            points.append(CurvePoint(labels=size, wrong=wrong, tested=len(cases)))
    return points
