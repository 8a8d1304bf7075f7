"""Deployment settings, read from FAIRSHELF_* variables."""

from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FAIRSHELF_", env_ignore_empty=True, frozen=True)

    home: Path = Path("fairshelf-data")
    database_url: str | None = Field(None, repr=False)
    model_store: str | None = None
    admin_key: str | None = Field(None, repr=False)
    api_key: str | None = Field(None, repr=False)
    public_key: str | None = None
    cors_origins: str = ""
    migrate: bool = True
    retrain_every_hours: float | None = Field(None, gt=0)
    log_level: Literal["info", "warning", "error"] = "info"

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    def private_home(self) -> Path:
        """The home folder, made if need be, for its owner alone: it holds reading histories."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.home
