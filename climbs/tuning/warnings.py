"""Reasons why a tuned setting may have no effect, so that every trial would run the same program."""

from collections.abc import Iterator, Sequence

from autolab.climbs.tuning import shadowing
from autolab.climbs.tuning.hydra.effects import HydraRun
from autolab.climbs.tuning.program import Program, Sources
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.tuning.reach import unreached_files
from autolab.climbs.tuning.settings import Setting
from autolab.climbs.tuning.sources import Source, suffix

MOST_FILES_SEARCHED = 8


def warnings_about(program: Program, ranges: Sequence[Range]) -> list[str]:
    """One line for each reason. Raises Refused if a tuned name is missing."""
    if not ranges:
        return []
    sources = Sources(program)
    found = sources.find_tuned(ranges)
    used = _used_by_run(sources)
    hydra = HydraRun.find(sources, used, ranges)
    configs = [source for source in hydra.configs() if source not in used] if hydra else []
    unreached = unreached_files(sources, ranges, used)
    warnings: list[str] = []
    for range_ in ranges:
        home, tuned = sources[range_.file], found[range_.key]
        if hydra and hydra.owns(range_.file):  # Only code can then override it behind Hydra's back.
            scripts = [source for source in used if suffix(source.title) == ".py"]
            warnings += [*hydra.warnings(range_, tuned), *_overrides(range_, home, tuned, scripts)]
        elif range_.file in unreached:
            problem = f"neither the run command nor the files that it leads to name {range_.file}"
            warnings.append(f"{range_.key} may have no effect: {problem}. Tune a file that the run uses.")
        else:
            warnings += hydra.missing_options(range_) if hydra else []
            warnings += _overrides(range_, home, tuned, [*used, *configs])
    return list(dict.fromkeys(warnings))


def _used_by_run(sources: Sources) -> list[Source]:
    """The command, the files it names, and the files which those or the tuned files name."""
    paths = sources.program.paths
    waiting = [*shadowing.files_in_command(sources.program.run_command, paths), *filter(None, sources)]
    tried: dict[str, Source | None] = {}
    while waiting and len(tried) < MOST_FILES_SEARCHED:
        if (path := waiting.pop(0)) not in tried:
            tried[path] = source = sources.readable(path)
            waiting += shadowing.files_in_source(source, paths) if source else []
    return [sources[None], *filter(None, tried.values())]


def _overrides(range_: Range, home: Source, tuned: Setting, used: list[Source]) -> Iterator[str]:
    for override in shadowing.later_in_same_source(home, tuned):
        yield shadowing.warning(range_, home, override)
    for source in used:
        if source is not home and not shadowing.is_loaded_first(source, home, used):
            for override in shadowing.in_other_source(home, tuned, source):
                yield shadowing.warning(range_, source, override)
