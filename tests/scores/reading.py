from autolab.common.direction import Direction
from autolab.scores.conditions import Condition
from autolab.scores.measurement import Scoring
from autolab.scores.reader import LogReader


def scoring(metric="val_loss", *, require=(), direction=Direction.MINIMIZE, **settings):
    return Scoring(metric, direction, conditions=tuple(map(Condition.parse, require)), **settings)


def fed(log, metric="val_loss", **settings):
    reader = LogReader(scoring(metric, **settings))
    reader.feed(log.encode() if isinstance(log, str) else log)
    return reader


def read(log, metric="val_loss", *, output_dir=None, **settings):
    return fed(log, metric, **settings).finish(output_dir)
