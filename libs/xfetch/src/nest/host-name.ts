import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';

/** The name of the package that the running program is part of. Under a tool such as jest, of the working folder's. */
export function hostPackageName(): string | undefined {
  const script = process.argv[1];
  const folder = script && existsSync(dirname(script)) ? realpathSync(dirname(script)) : undefined;
  const isOwn = folder !== undefined && !folder.split(sep).includes('node_modules');
  return (isOwn ? nameAbove(folder) : undefined) ?? nameAbove(process.cwd());
}

function nameAbove(folder: string): string | undefined {
  const file = join(folder, 'package.json');
  const text = existsSync(file) ? readFileSync(file, 'utf8').trim() : '{}';
  const { name } = JSON.parse(text) as { name?: unknown };
  if (typeof name === 'string' && name !== '') return name;
  return dirname(folder) === folder ? undefined : nameAbove(dirname(folder));
}
