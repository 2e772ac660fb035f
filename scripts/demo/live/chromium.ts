import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';

/** Starts an installed Chromium or Chrome, headless. Signals are left to the caller, who has more to clean up. */
export function launchChromium(): Promise<Browser> {
  const names = ['google-chrome', 'chromium', 'chromium-browser'];
  const onPath = (process.env.PATH ?? '').split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const usual = ['/Applications/Google Chrome.app/Contents/MacOS/Google Chrome', chromium.executablePath()];
  const executablePath = process.env.CHROMIUM_PATH || [...onPath, ...usual].find((path) => existsSync(path));
  if (!executablePath)
    throw new Error('No Chromium was found. Set CHROMIUM_PATH, or run: sudo apt-get install chromium');
  return chromium.launch({ executablePath, args: ['--disable-gpu'], handleSIGINT: false });
}
