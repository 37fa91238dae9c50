from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from cli.output import print_fields, say

app = typer.Typer()

DEFAULT_PORT = 8420
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
DataDir = Annotated[Path | None, typer.Option(help="The folder of the embedded database and Temporal.")]


@app.command()
def dev(port: Port = DEFAULT_PORT, data_dir: DataDir = None) -> None:
    """Run the API, the console and a worker here, on SQLite and an embedded Temporal."""
    import asyncio

    from cli.connection import remember_local_server
    from server import process
    from server.local import KEY_FILE, local_jurat
    from server.settings import Settings

    configured = Settings.load()
    settings = configured.in_folder(data_dir)
    listener = process.listen("127.0.0.1", port, settings.grpc_port)

    async def main(stop: asyncio.Event) -> None:
        async with local_jurat(settings, listener, stop, settings.grpc_port) as jurat:
            # Client commands look in the configured folder, whichever this server was given.
            for folder in {settings.data_dir, configured.data_dir}:
                with suppress(OSError):
                    remember_local_server(folder, jurat.url, jurat.key)
            kept = "JURAT_BOOTSTRAP_KEY" if settings.bootstrap_key else settings.data_dir / KEY_FILE
            say("Jurat is ready. Ctrl-C stops it.", "bold")
            print_fields(
                {
                    "Console and API": jurat.url,
                    "OTLP endpoint": f"{jurat.url}/v1/traces",
                    "OTLP over gRPC": jurat.grpc_url or "off; JURAT_GRPC_PORT=4317 turns it on",
                    "Temporal's UI": jurat.temporal_ui_url,
                    "Data": settings.data_dir,
                    "API key": jurat.key if jurat.key_is_new else f"in {kept}",
                }
            )
            await stop.wait()

    process.run(main, settings.log_level)


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 takes requests from other machines.")] = "127.0.0.1",
    port: Port = DEFAULT_PORT,
) -> None:
    """Run the API and the console, on the configured database and Temporal."""
    from server import process, roles
    from server.settings import Settings

    settings = Settings.load()
    listener = process.listen(host, port, settings.grpc_port)
    process.run(lambda stop: roles.serve(settings, listener, stop), settings.log_level)


@app.command()
def worker() -> None:
    """Run evaluations, on the configured database and Temporal."""
    from server import process, roles
    from server.settings import Settings

    settings = Settings.load()
    process.run(lambda stop: roles.work(settings, stop), settings.log_level)


@app.command()
def migrate(data_dir: DataDir = None) -> None:
    """Bring the database's schema up to this release."""
    import asyncio

    from server import database
    from server.settings import Settings

    async def main() -> None:
        async with database.opened(Settings.load().in_folder(data_dir), migrating=True) as db:
            say(f"The schema of {db.location} is current.")

    asyncio.run(main())
