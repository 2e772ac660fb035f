// The root package is the library's, so what the apps need at run time is listed there for development only.
// Inside the image, this makes those real dependencies and drops the rest, for `npm prune` to follow.
import { readFileSync, writeFileSync } from 'node:fs';

const APPS_NEED = [
  '@nestjs/platform-fastify',
  '@nestjs/terminus',
  '@opentelemetry/api',
  '@opentelemetry/exporter-prometheus',
  '@opentelemetry/sdk-metrics',
  'pg',
  'rxjs',
];

const { devDependencies, peerDependencies, ...manifest } = JSON.parse(readFileSync('package.json', 'utf8'));
for (const name of [...Object.keys(peerDependencies), ...APPS_NEED])
  manifest.dependencies[name] = devDependencies[name];
writeFileSync('package.json', JSON.stringify(manifest, null, 2));
