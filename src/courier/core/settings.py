"""The stack's settings. `config/stack.yaml` holds the values and says what each means."""

from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from courier.core.errors import InputError
from courier.core.files import Frozen, Stored, overlay, read_yaml, share, validate
from courier.core.plugins import anchored


class LocalizationSettings(Frozen):
    map_error_m: PositiveFloat
    gnss_drift_m: PositiveFloat
    gnss_drift_time_s: PositiveFloat
    slow_sigma_m: PositiveFloat
    lost_sigma_m: PositiveFloat


class PerceptionSettings(Frozen):
    cell_m: float = Field(ge=0.02, le=0.2)
    reach_m: float = Field(ge=3, le=30)
    memory_s: PositiveFloat
    person_radius_m: float = Field(ge=0.1, le=0.4)
    coast_s: PositiveFloat
    weights: str | None = None
    other_robots: bool = False
    marker_size_m: float = Field(ge=0.05, le=1)


class PlanningSettings(Frozen):
    planner: Literal["astar", "rrt"]
    window_m: float = Field(ge=8, le=60)
    comfortable_clearance_m: PositiveFloat
    keep_side: Literal["right", "left", "none"]
    rrt_iterations: int = Field(ge=100, le=1_000_000)


class ControlSettings(Frozen):
    controller: Literal["mpc", "policy", "hybrid"]
    weights: str | None
    samples: int = Field(ge=100, le=50_000)
    steps: int = Field(ge=20, le=200)
    predict_people: bool
    personal_space_m: PositiveFloat
    berth_m: NonNegativeFloat
    speed_among_people_mps: PositiveFloat
    comfort: float = Field(default=1.0, ge=0.05, le=10)
    courtesy: float = Field(default=1.0, ge=0.05, le=20)


class JoystickSettings(Frozen):
    drive_axis: int = Field(ge=0)
    turn_axis: int = Field(ge=0)
    dead_man_button: int = Field(ge=0)
    dead_zone: float = Field(ge=0, lt=1)


class TeleopSettings(Frozen):
    help: float = Field(ge=0, le=1)
    joystick: JoystickSettings


class SafetySettings(Frozen):
    scan_timeout_s: PositiveFloat
    odometry_timeout_s: PositiveFloat
    command_timeout_s: PositiveFloat
    supervisor_timeout_s: PositiveFloat | None
    max_tilt_deg: float = Field(gt=0, lt=90)
    unarmed_speed_mps: PositiveFloat


class MissionSettings(Frozen):
    arrival_m: PositiveFloat
    loading_s: NonNegativeFloat
    stall_s: PositiveFloat
    max_recoveries: int = Field(ge=0)
    recipient_wait_s: PositiveFloat
    max_wrong_codes: int = Field(ge=1)
    compartments: int = Field(default=1, ge=1, le=32)
    stop_on_missed_waypoint: bool = False


class Handover(Frozen):
    loading_s: float = Field(default=45.0, gt=0, le=3600)
    coming_s: float = Field(default=60.0, ge=0, le=3600)
    unloading_s: float = Field(default=15.0, gt=0, le=3600)


class Plugins(Frozen):
    planner: str | None = None
    controller: str | None = None
    sensor: str | None = None


class Settings(Stored):
    localization: LocalizationSettings
    perception: PerceptionSettings
    planning: PlanningSettings
    control: ControlSettings
    teleop: TeleopSettings
    safety: SafetySettings
    mission: MissionSettings
    handover: Handover = Handover()
    plugins: Plugins = Plugins()

    def changed(self, **sections: dict[str, object]) -> "Settings":
        """A copy with some values replaced, as in `changed(control={"samples": 500})`."""
        return validate(Settings, overlay(self.model_dump(), sections), "settings")


def load_settings(changes: Path | None = None) -> Settings:
    """The shipped settings, with those in the file `changes` laid over them."""
    shipped = share() / "config" / "stack.yaml"
    if changes is None:
        return validate(Settings, read_yaml(shipped), shipped)
    if not changes.is_file():
        raise InputError(f"There is no settings file '{changes}'.")
    settings = validate(Settings, overlay(read_yaml(shipped), read_yaml(changes)), changes)
    return settings.changed(plugins={role: anchored(name, changes.parent) for role, name in settings.plugins if name})
