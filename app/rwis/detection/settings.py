"""What an agency can set about detection. The defaults need no tuning."""

from pydantic import BaseModel, ConfigDict, Field

from rwis.predictors.choice import PredictorSettings


class Tuning(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    false_alerts_per_year: float = Field(1.0, ge=0.05, le=24)
    """The one knob: false alerts that the agency can bear, per sensor and year."""
    retrain_days: int = Field(28, ge=1, le=365)
    history_days: int = Field(90, ge=7, le=730)
    """How far back a training run reads."""
    silent_hours: int = Field(6, ge=2, le=168)
    """How long a station may send nothing before it is called silent."""
    predictors: PredictorSettings = PredictorSettings()
