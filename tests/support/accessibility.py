"""Checks a page of the console with axe-core, at the widths of a desktop and of a phone."""

from axe_playwright_python.async_playwright import Axe

PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}


async def page_faults(page):
    """Returns what axe-core finds on the open page, and whether it is wider than the screen."""
    faults = []
    for size in (PHONE, DESKTOP):
        await page.set_viewport_size(size)
        where = f"{page.url} at {size['width']} px"
        for found in (await Axe().run(page)).response["violations"]:
            faults.append(f"{where}: {found['id']} in {[node['html'][:120] for node in found['nodes'][:3]]}")
        if await page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            faults.append(f"{where}: it scrolls sideways")
    return faults
