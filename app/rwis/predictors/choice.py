"""Which predictor of each family judges which variable, and from what inputs."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from rwis.weather.variables import VARIABLES

Regressor = Literal[
    "ridge", "linear", "least_median", "m5p", "perceptron", "rbf_network", "conjunctive_rule", "forest"
]
Classifier = Literal["consensus", "j48", "cart", "naive_bayes", "bayes_net", "forest"]

DEFAULT_REGRESSOR: Regressor = "ridge"
DEFAULT_CLASSIFIER: Classifier = "consensus"
MAX_LAGS = 24
MAX_SITES = 14

TEMPERATURES = ("air_temp", "dew_point", "road_temp")
CLASSIFIED = (*TEMPERATURES, "precip_type", "surface_state")
REGRESSED = tuple(name for name, v in VARIABLES.items() if not v.classes and v.method != "angle")


class PredictorSettings(BaseModel):
    """The tables are keyed by variable, but `sites` by station. What they leave out keeps its default."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    regression: dict[str, Regressor] = {}
    classification: dict[str, Classifier | Literal["none"]] = {}
    hmm: dict[str, bool] = {}
    lags: int = Field(default=2, ge=0, le=MAX_LAGS)
    """Past hours among the inputs."""
    extra_inputs: dict[str, tuple[str, ...]] = {}
    """Other variables that join the inputs of a chosen estimator."""
    sites: dict[str, tuple[str, ...]] = {}
    """A station's other sites, nearest first, in place of those chosen by position and fit."""
    site_count: int = Field(default=6, ge=1, le=MAX_SITES)
    """Other sites that a regression or a classifier reads."""
    hmm_site_count: int = Field(default=2, ge=1, le=5)
    """Other sites in a class string. Each multiplies the symbols that the HMM must learn."""

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        extras = [name for names in self.extra_inputs.values() for name in names]
        for setting, given, allowed in (
            ("regression", self.regression, REGRESSED),
            ("classification", self.classification, CLASSIFIED),
            ("hmm", self.hmm, CLASSIFIED),
            ("extra_inputs", [*self.extra_inputs, *extras], tuple(VARIABLES)),
        ):
            for name in given:
                if name not in allowed:
                    raise ValueError(f"{setting} does not take {name!r}; choose from {', '.join(allowed)}")
        for name, names in self.extra_inputs.items():
            if name in names:
                raise ValueError(f"extra_inputs of {name} lists {name} itself")
        for station, others in self.sites.items():
            if station in others or len(set(others)) != len(others) or not 1 <= len(others) <= MAX_SITES:
                raise ValueError(f"sites of {station!r} must be 1 to {MAX_SITES} different other stations")
        return self


def describe(settings: PredictorSettings, variable: str) -> dict[str, str | None]:
    """The model of each family that judges a variable; None where the family does not apply."""
    regression = settings.regression.get(variable, DEFAULT_REGRESSOR)
    classification = settings.classification.get(variable, DEFAULT_CLASSIFIER)
    regressed = regression != DEFAULT_REGRESSOR or VARIABLES[variable].method != "events"
    classified = variable in CLASSIFIED
    return {
        "regression": regression if regressed else None,
        "classification": classification if classified and classification != "none" else None,
        "hmm": "hmm" if classified and settings.hmm.get(variable, True) else None,
    }
