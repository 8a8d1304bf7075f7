"""Deployment settings, read from FAIRSHELF_* variables."""

import re
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

_DEFAULT_PORTS = {"http": 80, "https": 443}


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FAIRSHELF_", env_ignore_empty=True, frozen=True)

    home: Path = Path("fairshelf-data")
    database_url: str | None = Field(None, repr=False)
    model_store: str | None = None
    admin_key: str | None = Field(None, repr=False)
    api_key: str | None = Field(None, repr=False)
    public_key: str | None = None
    public_rate: float = Field(200, ge=0, allow_inf_nan=False)
    cors_origins: str = ""
    root_path: str = ""
    migrate: bool = True
    retrain_every_hours: float = Field(24, ge=0)
    log_level: Literal["info", "warning", "error"] = "info"

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("root_path")
    @classmethod
    def _prefix(cls, text: str) -> str:
        parts = [part for part in text.split("/") if part]
        if not all(re.fullmatch(r"[\w~-][\w.~-]*", part, re.ASCII) for part in parts):
            raise ValueError("must be a plain path, such as /fairshelf")
        return "".join(f"/{part}" for part in parts)

    @field_validator("cors_origins")
    @classmethod
    def _as_browsers_send_them(cls, origins: str) -> str:
        return " ".join(map(_origin, origins.replace(",", " ").split()))

    def private_home(self) -> Path:
        """Returns the home folder, creating it if needed with owner-only access, since it holds reading histories."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.home


def _origin(text: str) -> str:
    """Normalises an origin to the spelling of a browser's Origin header, since origins are compared as strings."""
    if text == "*":
        return text
    remedy = "Write each origin like https://library.example or http://localhost:3000, or use * for any."
    if "://" not in text.lstrip(":"):
        raise ValueError(f"{text!r} has no scheme. {remedy}")
    try:
        url = urlsplit(text)
        host, port = (url.hostname or "").encode("idna").decode(), url.port
    except ValueError:
        raise ValueError(f"{text!r} has an invalid host or port. {remedy}") from None
    if not host or "*" in host:
        raise ValueError(f"{text!r} does not name one host. {remedy}")
    origin = f"{url.scheme}://[{host}]" if ":" in host else f"{url.scheme}://{host}"
    return origin if port in (None, _DEFAULT_PORTS.get(url.scheme)) else f"{origin}:{port}"
