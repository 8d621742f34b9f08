#!/bin/sh
# Installs Chromium and its driver for the tests of the report's pages. It never fails: without them, those are skipped.
has_browser() { command -v chromium > /dev/null && command -v chromedriver > /dev/null; }
has_browser && exit 0
as_root=$([ "$(id -u)" = 0 ] || echo "sudo -n")
if command -v apt-get > /dev/null; then
  $as_root apt-get update -qq &&
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium chromium-driver > /dev/null
fi
has_browser || echo "Chromium and its driver could not be installed, so the tests in a browser will be skipped."
