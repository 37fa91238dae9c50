"""Installs conda-forge's Docker Compose into the folder given. Checking a file needs no Docker engine."""

import asyncio
import os
import sys

import rattler


async def install(prefix):
    records = await rattler.solve(
        ["conda-forge"], ["docker-compose >=2"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, execute_link_scripts=False, show_progress=False)


asyncio.run(install(sys.argv[1]))
# The thread that rattler answered from can crash an interpreter that shuts down so soon afterwards.
os._exit(0)
