"""Where settings come from: `JURAT_*` variables first, then the TOML file that `JURAT_CONFIG` names."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from engine.validation import field_errors
from jurat.config_file import default_data_dir, expand, read_config_file
from jurat.errors import JuratError


class FromEnvironment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="JURAT_", env_ignore_empty=True, extra="ignore")

    data_dir: Annotated[Path, AfterValidator(Path.expanduser)] = Field(default_factory=default_data_dir)
    """The folder of `jurat dev`. The default follows `XDG_DATA_HOME`."""
    url: str | None = None
    """The server that client commands call. Unset, they call the local `jurat dev`."""
    api_key: str | None = Field(None, repr=False)
    """The key that client commands send. Unset, they use the key of the local `jurat dev`."""

    @classmethod
    def load(cls) -> Self:
        file = read_config_file()
        if cls.model_config["extra"] == "ignore":
            file = {name: value for name, value in file.items() if name in cls.model_fields}
        try:
            return cls(**expand(file))
        except ValidationError as error:
            problems = "".join(f"\n  {problem}" for problem in field_errors(error.errors()))
            raise JuratError(f"A JURAT_* variable or the config file has a bad setting:{problems}") from None
        except SettingsError as error:
            raise JuratError(f"{error}. A list or table in a variable must be JSON.") from None

    def in_folder(self, data_dir: Path | None) -> Self:
        """With the folder that a command's --data-dir names, if it names one."""
        return self.model_copy(update={"data_dir": data_dir or self.data_dir})

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings
