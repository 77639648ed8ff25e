"""A climb's settings as form fields. They carry the API's keys, and the API's serializer checks them."""

from autolab.common.keys import REASONING_EFFORTS
from autolab.site.pages.forms import Field

_EACH = "One on each line."
NAME = Field("name", "Name")
OBJECTIVE = Field("objective", "Objective", "text", example="Minimize val_loss within five minutes of training.")
CONSTRAINTS = Field("constraints", "Constraints", "text", "What every experiment must respect.")
METRIC = Field("metric", "Metric", "code", "The score, as your script prints its name.")
DIRECTION = Field(
    "direction", "Direction", "choice", choices=[("minimize", "Lower is better"), ("maximize", "Higher is better")]
)
RUN = Field("run", "Run command", "command", "It runs one experiment, and prints the metric.", "python train.py")
PREP = Field(
    "prep", "Prep command", "command", "Installs or downloads what runs need. It is not repeated for each run."
)
RUNNING = [
    Field("gpus", "GPUs for each run", "number", example="One, where the node has any"),
    Field("timeout_s", "Time limit of a run", "duration", "Such as 90s, 10m or 2h.", "3 times the baseline's"),
    Field("prep_timeout_s", "Time limit of prep", "duration", example="2h", when_empty=2 * 3600),
]
SCORING = [
    Field("eval", "Eval command", "command", "It runs after the run command. Then only what it prints is scored."),
    Field(
        "score", "Which value counts", "choice", choices=[("last", "The last printed"), ("best", "The best printed")]
    ),
    Field("metric_regex", "Pattern of the score", "code", "With one group, for where the name does not find it."),
    Field("require", "Conditions", "list", f"A run that breaks one does not count. {_EACH}", "verify==ok"),
    Field("protect", "Protected files", "list", f"The agent may not change these. {_EACH}", "evaluate.py"),
]
HARDWARE = Field(
    "hardware", "Reference hardware", "command", "Gains are confirmed on it. At first it is the baseline's."
)
VERDICTS = [
    Field("repeats", "Most runs for one experiment", "number", example="As many as it takes"),
    Field("min_gain", "Smallest gain worth merging", "number", example="0", when_empty=0),
]
RESULT = [
    Field(
        "also_minimize",
        "Also minimize",
        "list",
        f"A change that lowers one and keeps the score merges. {_EACH}",
        "duration_s",
    ),
    Field("also_maximize", "Also maximize", "list", "The same, where higher is better."),
    Field("final", "Final test", "command", "It follows runs of the baseline and main. No model sees its output."),
    Field("hide_metric", "Hidden metrics", "list", f"No model is shown their values. {_EACH}", "test_acc"),
]
SAVING = [
    Field(
        "screen",
        "Short run",
        "command",
        "A cheap version of the run. Only ideas that gain in it run in full. {run} stands for the run command.",
        "{run} --steps 200",
    ),
    Field(
        "stop_early",
        "Stop a first run whose curve is far behind main's",
        "choice",
        choices=[("auto", "The agent's and the tuner's"), ("all", "People's too"), ("off", "Never")],
    ),
]
FILES = [
    Field("edit", "Editable files", "list", "If given, the agent may change or create only these.", "src/*.py"),
    Field("hide", "Hidden files", "list", "Never shown to a model."),
    Field("exclude", "Excluded files", "list", "Not uploaded."),
    Field("data", "Data paths", "list", "Not uploaded, and linked to one lasting copy on each node."),
    Field("cache", "Cache paths", "list", "Not uploaded, and shared only by runs of the same commit."),
    Field("folders", "Empty folders", "list", "Made for each run, since git cannot store them."),
    Field("keep", "Outputs to keep", "list", "Large files that runs write. Main's are brought to the server.", "*.pt"),
]
MODELS = [
    Field(
        "model",
        "Model",
        "code",
        "As provider:name, or agent:NAME for a coding agent that a node offers.",
        "The server's",
    ),
    Field("small_model", "Small model", "code", "A cheaper one, for explaining losses and the like.", "The same"),
    Field("analysis_model", "Analysis model", "code", "For the summary and all analyses. It can veto.", "The same"),
    Field(
        "reasoning_effort",
        "Reasoning effort",
        "choice",
        choices=[("", "The model's default"), *((effort, effort) for effort in REASONING_EFFORTS)],
    ),
    Field("max_reply_tokens", "Reply limit, in tokens", "number", "Thinking counts toward it.", "To suit the model"),
]
AUTOGEN = Field(
    "autogen", "Autogen", "switch", "AutoLab proposes experiments itself. Otherwise it runs only what people queue."
)
TUNE = Field("tune", "Settings to tune", "list", f"The tuner needs no model. {_EACH}", "config.py:LR=1e-4..1e-2:log")
LIMITS = [
    Field("max_cost_usd", "Spending cap, in dollars", "number", "A hard limit.", "None"),
    Field("max_experiments", "Experiments", "number", "The climb completes after this many.", "No limit"),
    Field("max_hours", "Hours", "number", "Counted from the first start.", "No limit"),
    Field("target", "Target score", "number", "The climb completes when main reaches it.", "None"),
]
INTERNET = Field("internet", "Internet research", "switch", "The agent may search, read pages and do deep research.")
SHELL = Field("shell", "Shell", "switch", "The agent may run short commands on nodes, in a sandbox.")
CONFINE = Field(
    "confine", "Confine runs", "switch", "They read no logins, and write only to their own folders. Nodes need Linux."
)
TIMED = Field(
    "timed",
    "The score depends on the machine's speed",
    "choice",
    "If so, the agent's commands never run beside a run.",
    choices=[("", "Guess from the metric and objective"), ("True", "Yes"), ("False", "No")],
)
ENDING = [
    Field("stop_policy", "Stop policy", "text", "When to complete, in your own words. A model reads it."),
    Field("notify", "Notify", "command", "A Slack webhook or an ntfy topic, told when you would want to know."),
]
