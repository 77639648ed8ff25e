"""The rule's constants. `python -m benchmarks.verdicts` shows what a change to one of them does.

`_SDS` counts standard deviations of one run. `_Z` is a z-score, which allows for the noise being only an estimate.
"""

# Measuring main.
VERDICT_RUNS = 3
"""A gain waits for this many runs of the baseline. If they are identical, the climb is provisionally deterministic."""
BASELINE_RUNS = 5
"""The baseline's runs. With fewer, the noise is so uncertain that small gains cannot be confirmed."""
SCREENS_ON_ONE_RUN = 6
"""After this many experiments have lost to the baseline's one run, that run may have been lucky, and is repeated."""
MAIN_REPEATS_PER_ROOT_SCREEN = 1 / 3
"""Main's repeats per square root of its screening runs, which all share its error: one after 9, 36, 81, 144..."""
FINAL_REPEATS = 2
"""When a climb winds down, its best score rests on at least this many runs made after the merge."""

# Learning the noise.
MEMORY_DEGREES_OF_FREEDOM = 24
"""How much history the noise is learned from. More would add little precision, and describe code that has changed."""
DIFFERENT_NOISE_P = 0.005
"""Two noise estimates are not pooled if an F test gives a p-value below this."""
WILD_SDS = 15
"""A run this far from the others is an outlier, as after diverging. In main's mean it would hide every later gain."""
SCORES_TO_SHOW_DIGITS = 3
"""This many different scores seldom all end in a zero that the script leaves out."""

# Screening. These decide where runs are spent, and never merge anything.
NEAR_MISS_SDS = 0.8
"""Below this, a change is about as likely to harm as to help."""
WORTH_A_RUN_SDS = 2.5
"""A gain above this is worth confirming alone, where there is nothing to combine it with."""
PROMISING_SDS = 3.5
"""A gain above this is confirmed at once. Smaller gains are cheaper to confirm together."""
COMBINE_SDS = 10
"""Near misses are confirmed together once their gains add up to this, which takes about six."""
TRIALS_FOR_A_LOOK = 3
"""When this many tuner trials are near misses, the best is confirmed."""
UNMISTAKABLE_SDS = 10
"""A difference this large is not noise, even where the noise has heavy tails."""

# Confirming.
ACCEPT_Z = 1.645
"""A candidate merges above this: the 90% interval of its gain, from fresh runs alone, is then above zero."""
CLEAR_Z = 2.33
"""99% confidence, which is needed to call a condition met or broken, and to merge while the score drifts."""
PLATEAU_SCREENS = 40
"""After this many experiments with no merge, real gains have become rare and lucky ones have not."""
PLATEAU_Z = 2.05
SECOND_RUN_SCREENS = 20
"""After this many, a candidate needs three runs in all, unless its gain is unmistakable."""
ERRATIC_SDS = 4.5
"""Two runs of one revision this far apart show that some revisions are noisier than main."""
UNEVEN_SDS = 1.3
"""In such a climb, a candidate whose own runs vary by more than this is run a fourth time."""
UNMISTAKABLE_Z = 3.0
HOPE_Z = (0.1, 0.5, 0.9)
"""The least z-score that a candidate needs after one, two and three runs to be given another."""
CONFIRM_RUNS = len(HOPE_Z) + 1
SLOTS_FOR_PAIRS = 4
"""With this many slots, a confirmation runs two at a time, since other candidates queue until it ends."""

# Drift.
DRIFT_P = 0.001
"""A trend or a jump in main's runs counts as drift if its p-value is below this."""
DRIFT_SUSPECTED_P = 0.02
BASELINE_SUSPECTED_P = 0.05
"""A trend in the baseline inflates the noise that is learned from it, so there a weaker hint is worth a run."""
DRIFT_CHECK_RUNS = 3
"""The most runs of main that are spent on checking one hint of drift."""
STEADY_DEGREES_OF_FREEDOM = (4, 8)
"""Drift is over after about five runs that agree, or nine if it has been found more than once."""
DRIFT_NOISE_RUNS = 12
"""While the score drifts, its noise comes from this many of the latest runs of main."""
LATEST_SCREENS = 3
"""How many of the latest experiments are searched for hints of drift."""
SAME_SCORE_SDS = 2
"""A run this near to a mean agrees with it."""
OTHER_SCORE_SDS = 4
"""Two runs this far apart disagree."""

# Stopping a run from its curve. A room is how much main still had to improve, at that point of its run.
HOPELESS_ROOMS = 3
"""Before anything is known of a climb, a run is stopped only this far behind main."""
HOPELESS_SHARE = 0.1
"""It must also be behind by this share of main's value, since a main that levels off early has almost no room."""
RUNS_TO_HALVE_LAG = 4
"""After this many experiments have run to their end, half of the hopeless lag is enough."""
LEAST_LAG_ROOMS = 0.5
COMEBACK_FACTOR = 2
"""A run may always lag by this many times the most that any finished run has made up."""
LAG_PER_FINAL_LOSS = 2
"""Of a run that ended behind main, only the lag beyond this many times its final loss counts as made up."""
AUDIT_SHARE = 0.1
CURVES_REMEMBERED = 40

# Short runs.
PASS_SHORT_SDS = 2
"""An experiment runs in full if its short run gains more than this."""
SHORT_RUNS_OF_MAIN = 3
SEED_DEGREES_OF_FREEDOM = 4
"""The first two experiments that score near main run on its other seeds too, which gives this many."""
SEED_PRIOR_DEGREES_OF_FREEDOM = 0.5
"""The measured correlation on a shared seed is shrunk towards zero, as if this much evidence had shown none."""
AUDIT_EVERY = (3, 25)
"""One in so many losers runs in full anyway: before short runs have been shown to predict, and after."""
PAIRS_TO_JUDGE = 6
PAIRS_REMEMBERED = 60
LEAST_AGREEMENT = 0.35
AGREEMENT_DOUBT = 0.8
"""Short runs are trusted while their agreement is above the least, less this over the root of the number of pairs."""
RECHECK_SHORT_EVERY = 8
MOST_SHORT_COST = 0.6
"""A short run that takes more than this share of a full run's time cannot pay for itself."""

# Pruning.
PRUNE_RUNS = (2, 8)
"""The fewest and the most runs of main without a change."""
PRUNE_TOLERANCE_SDS = 1
"""A change is dropped once the 90% interval rules out that it is worth more than this."""

SECONDARY_RUNS = 2, 6
"""The fewest and the most fresh runs for a change that gains only in a secondary goal."""
SECONDARY_TOLERANCE_SDS = 1.5
"""The loss of score that such changes may cause in all. With less, six runs would seldom show that it is kept."""
SECONDARY_LEAST_SHARE = 0.02
"""A secondary metric must move by this share of its value. Times differ about that much from one hour to the next."""
