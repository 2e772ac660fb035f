// `npm run bench`: installs the peers when they are missing or out of date, compiles, and runs src/main.ts.
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (path) => statSync(new URL(path, import.meta.url), { throwIfNoEntry: false })?.mtimeMs ?? 0;
// Output goes to stderr, which keeps the report on stdout clean.
const shell = (command, folder) =>
  execSync(command, { cwd: new URL(folder, import.meta.url), stdio: ['ignore', 2, 2] });

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  shell('npm ci --ignore-scripts --loglevel=error', '.');
}
shell('npm run --silent compile', '..');
shell('npm run --silent compile', '.');
await import('./build/main.js');
