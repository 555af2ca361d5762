"""What a run of the bench is asked to do."""

from dataclasses import dataclass, field
from typing import get_args

from rwis.errors import InputError
from rwis.predictors.choice import CLASSIFIED, REGRESSED, Classifier, PredictorSettings, Regressor

SCHEMES = {"time": "time-ordered", "shuffled": "shuffled", "monte-carlo": "Monte Carlo"}
MODELS: dict[str, tuple[str, ...]] = {
    "regression": get_args(Regressor),
    "classification": get_args(Classifier),
    "hmm": ("hmm", "hmm_published"),
}
USUAL_VARIABLES = ("air_temp", "visibility", "precip_type")
EVALUATED = tuple(dict.fromkeys((*REGRESSED, *CLASSIFIED)))


@dataclass(frozen=True)
class Plan:
    sensors: tuple[str, ...] = ()
    """With none named, `sample` sensors are drawn for each variable."""
    variables: tuple[str, ...] = ()
    sample: int = 6
    models: tuple[str, ...] = ()
    """None named is all of them. The baselines always run."""
    schemes: tuple[str, ...] = ("time",)
    folds: int | None = None
    repeats: int = 1
    draws: int = 150
    against_rest: bool = False
    own_lags: bool = True
    seed: int = 0
    predictors: PredictorSettings = field(default_factory=PredictorSettings)

    def __post_init__(self) -> None:
        for kind, given, known in (
            ("variable", self.variables, EVALUATED),
            ("model", self.models, tuple(dict.fromkeys(name for names in MODELS.values() for name in names))),
            ("split", self.schemes, tuple(SCHEMES)),
        ):
            for name in given:
                if name not in known:
                    raise InputError(f"{name!r} is not a {kind} to evaluate; choose from {', '.join(known)}.")

    def fold_count(self, scheme: str) -> int:
        return self.folds or (10 if scheme == "shuffled" else 5)

    def wants(self, model: str) -> bool:
        return not self.models or model in self.models
