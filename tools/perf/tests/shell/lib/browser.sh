# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0
#
# Headless Chromium, for the tests and the benchmark of the timeline page.

BROWSER_COMMAND=$(command -v chromium chromium-browser google-chrome | head -n 1) || true

# browser OPTION... FILE: with a profile of its own under the working directory, and no network.
browser() {
	local sandbox=()

	# Its sandbox refuses to start as root.
	[ "$(id -u)" != 0 ] || sandbox=(--no-sandbox)
	HOME=$PWD "$BROWSER_COMMAND" --headless --disable-gpu --disable-quic --no-first-run \
		--disable-background-networking --disable-component-update --disable-sync \
		--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$PWD/browser" \
		--window-size=1400,800 "${sandbox[@]}" "${@:1:$#-1}" \
		"file://$PWD/${*: -1}" 2>browser.log
}

# browse PAGE SCRIPT: runs SCRIPT once PAGE has drawn, and prints what it passes to say().
browse() {
	local say='byId("said").append("\nsaid " + words.join(" ") + "\n");'

	{
		cat "$1"
		echo '<pre id="said"></pre><script>'
		printf '%s\n' "function say(...words) { $say }"
		echo "try { $2 } catch (error) { say('error', error); }"
		echo 'document.getElementById("recording").remove();</script>'
	} >browsed.html
	browser --dump-dom browsed.html | sed -n 's/^said //p'
}
