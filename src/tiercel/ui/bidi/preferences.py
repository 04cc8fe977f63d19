"""The preferences of a launched Firefox. It adds its own for automation to these."""

_NO_OUTSIDE_CONNECTIONS = {
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "app.shield.optoutstudies.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtab.preload": False,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.region.update.enabled": False,
    "browser.safebrowsing.downloads.remote.enabled": False,
    "browser.safebrowsing.update.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "doh-rollout.disable-heuristics": True,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
}
_SAME_ON_EVERY_MACHINE = {
    "layout.css.prefers-color-scheme.content-override": 1,  # light
    "general.smoothScroll": False,
    "ui.useOverlayScrollbars": 1,
    # Without a screen, the page is told that it has no mouse.
    "ui.primaryPointerCapabilities": 6,
    "ui.allPointerCapabilities": 6,
}
_NOTHING_IN_THE_WAY = {
    "browser.aboutwelcome.enabled": False,
    "browser.preonboarding.enabled": False,
    "browser.startup.page": 0,
    "browser.download.folderList": 2,  # `browser.download.dir`, which is the profile
    "browser.download.alwaysOpenPanel": False,
    "browser.download.manager.addToRecentDocs": False,
    "browser.formfill.enable": False,
    "dom.event.contextmenu.shift_suppresses_event": False,
    "dom.security.https_first": False,
    "remote.bidi.dismiss_file_pickers.enabled": True,
    # A tab would hide its opener.
    "browser.link.open_newwindow": 2,
    "browser.link.open_newwindow.restriction": 0,
}
_FOR_THE_DRIVER = {
    # Or a script or a key press that causes a navigation would be repeated in the next document.
    "remote.retry-on-abort": False,
    # A context's frames share a process, so input reaches them at once, and their news comes in order.
    "fission.webContentIsolationStrategy": 0,
    "remote.events.async.mouse.enabled": False,
    # A document in the back/forward cache would outlive its test.
    "browser.sessionhistory.max_total_viewers": 0,
    "fission.bfcacheInParent": False,
}
_LESS_WORK = {
    "browser.cache.disk.enable": False,
    "browser.chrome.site_icons": False,
    "browser.places.interactions.enabled": False,
    "browser.sessionstore.interval": 2_000_000_000,
    "browser.sessionstore.max_tabs_undo": 0,
    "browser.sessionstore.max_windows_undo": 0,
    "browser.tabs.remote.separatePrivilegedContentProcess": False,
    "dom.ipc.processCount": 1,
    "dom.ipc.processPrelaunch.enabled": False,
    "extensions.webextensions.remote": False,
    "network.process.enabled": False,
    "places.history.enabled": False,
    "reader.parse-on-load.enabled": False,
    "toolkit.storage.synchronous": 0,
}
PREFERENCES: dict[str, object] = {
    **_NO_OUTSIDE_CONNECTIONS,
    **_SAME_ON_EVERY_MACHINE,
    **_NOTHING_IN_THE_WAY,
    **_FOR_THE_DRIVER,
    **_LESS_WORK,
}
