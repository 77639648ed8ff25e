"""Copying what a run logs to its tracker into files that the node reads, and tagging the tracker's run.

Their own stores are no place to read from. They may be on a server, other runs share them, and MLflow's turns NaN into
0. So the values are taken from the libraries' own logging calls, which go on to do whatever they did before.
"""

from __future__ import annotations

import os

from .context import Context
from .libraries import after_each_call, quietly

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any

_MAX_EVENT_BYTES = 20_000
"""A larger event holds an image or the like."""


class Trackers:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._next_steps: dict[int, int] = {}

    @property
    def patches(self) -> dict[str, Callable[[Any], None]]:
        return {
            "wandb": self._patch_wandb,
            "mlflow.tracking.client": self._patch_mlflow,
            "trackio.run": self._patch_trackio,
            "tensorboard.summary.writer.event_file_writer": self._patch_event_writer,
            "tensorboardX.event_file_writer": self._patch_event_writer,
        }

    def _record(self, tracker: str, values: Mapping[str, object], step: object) -> None:
        """Append a line for each value, in the format that `autolab.scores.tracked` reads."""
        at = "" if step is None else _text_of(step)
        lines = "".join(f"{tracker}\t{name}\t{text}\t{at}\n" for name, text in _flattened(values, ""))
        with open(self._context.tracked, "ab", buffering=0) as file:
            file.write(lines.encode(errors="replace"))

    def _step(self, run: object, values: Mapping[str, object], given: int | None, commit: bool = True) -> object:
        """The step that Lightning or Transformers logs as a value, or that the call names, or else its number."""
        step = self._next_steps.get(id(run), 0) if given is None else given
        self._next_steps[id(run)] = step + commit
        return next((value for name, value in values.items() if name.endswith("global_step")), step)

    def _patch_wandb(self, wandb: Any) -> None:
        import functools

        init, run_class = wandb.init, wandb.sdk.wandb_run.Run

        def on_log(call: dict[str, Any], _: None) -> None:
            commit = call.get("step") is None if call.get("commit") is None else call["commit"]
            self._record("W&B", call["data"], self._step(call.get("self"), call["data"], call.get("step"), commit))

        def on_summary(call: dict[str, Any], _: None) -> None:
            if isinstance(call["self"], wandb.sdk.wandb_summary.Summary):
                self._record("W&B", call["d"], None)

        def on_init(run: Any) -> None:
            if getattr(run.log, "__func__", None) is not run_class.log:  # With WANDB_MODE=disabled it has its own.
                after_each_call(run, "log", on_log)
                wandb.log = run.log
            elif self._context.tags:
                run.tags = (*(run.tags or ()), "autolab", f"autolab:{self._context.tags['autolab_experiment']}")
                run.notes = run.notes or self._context.tags["autolab_url"]
                self._link("W&B", "" if run.offline else run.url)

        @functools.wraps(init)
        def init_or_work_offline(*args: Any, **kwargs: Any) -> Any:
            try:
                run = init(*args, **kwargs)
            except wandb.errors.UsageError as error:
                if "api key" not in str(error).lower().replace("_", " "):
                    raise
                print("[AutoLab: this node has no W&B login, so W&B runs offline.]", flush=True)
                run = init(*args, **{**kwargs, "mode": "offline"})
            quietly(on_init, run)
            return run

        wandb.init = init_or_work_offline
        after_each_call(run_class, "log", on_log)
        after_each_call(wandb.sdk.wandb_summary.SummaryDict, "update", on_summary)

    def _patch_mlflow(self, module: Any) -> None:
        def on_metric(call: dict[str, Any], _: object) -> None:
            self._record("MLflow", {call["key"]: call["value"]}, call.get("step"))

        def on_batch(call: dict[str, Any], _: object) -> None:
            for metric in call.get("metrics", ()):
                self._record("MLflow", {metric.key: metric.value}, metric.step)

        def on_run(call: dict[str, Any], run: Any) -> None:
            client, info = call["self"], run.info
            for name, value in self._context.tags.items():
                client.set_tag(info.run_id, name, value)
            self._link(
                "MLflow", f"{client.tracking_uri.rstrip('/')}/#/experiments/{info.experiment_id}/runs/{info.run_id}"
            )

        for method, listener in (("log_metric", on_metric), ("log_batch", on_batch), ("create_run", on_run)):
            after_each_call(module.MlflowClient, method, listener)

    def _patch_trackio(self, module: Any) -> None:
        def on_log(call: dict[str, Any], _: None) -> None:
            self._record("trackio", call["metrics"], self._step(call["self"], call["metrics"], call.get("step")))

        after_each_call(module.Run, "log", on_log)
        after_each_call(module.Run, "__init__", lambda call, _: call["self"].config.update(self._context.tags))

    def _patch_event_writer(self, module: Any) -> None:
        """Copy the events into a file of this command's own, in TensorBoard's format without its checksums.

        Other runs may write to the same folder, and a script that ends without closing its writer can lose the last.
        """
        import time

        copies: dict[int, str] = {}

        def on_writer(call: dict[str, Any], _: None) -> None:
            folder = os.path.join(os.path.dirname(self._context.tracked), "events") + os.path.realpath(call["logdir"])
            os.makedirs(folder, exist_ok=True)
            copies[id(call["self"])] = os.path.join(folder, f"{time.time_ns()}.tfevents.{os.getpid()}")

        def on_event(call: dict[str, Any], _: None) -> None:
            if call["event"].HasField("summary") and call["event"].ByteSize() < _MAX_EVENT_BYTES:
                event = call["event"].SerializeToString()
                with open(copies[id(call["self"])], "ab", buffering=0) as file:
                    file.write(len(event).to_bytes(8, "little") + bytes(4) + event + bytes(4))

        after_each_call(module.EventFileWriter, "__init__", on_writer)
        after_each_call(module.EventFileWriter, "add_event", on_event)

    def _link(self, tracker: str, url: str) -> None:
        if url.startswith(("http://", "https://")):
            self._context.note("tracker", url, tracker)


def _flattened(values: Mapping[str, object], prefix: str) -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif text := _text_of(value):
            yield " ".join(f"{prefix}{name}".split()), text


def _text_of(value: Any) -> str:
    """A number or a single word. It is empty for anything else, such as an image or a whole array."""
    if isinstance(value, (str, int)):
        return str(value) if len(str(value)) < 40 and len(str(value).split()) == 1 else ""
    try:
        return repr(float(value.item() if hasattr(value, "item") else value))
    except (TypeError, ValueError, RuntimeError):
        return ""
