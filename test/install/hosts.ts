import { readFileSync } from 'node:fs';

/** An app that installs the library. */
export interface Host {
  readonly name: string;
  readonly format: 'module' | 'commonjs';
  readonly from: 'tarball' | 'git';
  /** The Node that installs and compiles it. It then runs on every Node. */
  readonly builtOn: number;
  readonly dependencies: Record<string, string>;
}

export const NODES = [20, 22, 24];

const { peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

/** One end of each peer range, read from package.json so that a range cannot claim what is not tried. */
function peers(major: 'first' | 'last', release: 'oldest' | 'newest'): Record<string, string> {
  const chosen: Record<string, string> = {};
  for (const [name, ranges] of Object.entries<string>(peerDependencies)) {
    const range = ranges.split(' || ').at(major === 'first' ? 0 : -1)!;
    chosen[name] = release === 'oldest' ? range.replace('^', '') : range;
  }
  return { ...chosen, '@nestjs/testing': chosen['@nestjs/core'], rxjs: '^7.8.1', '@types/node': '^20' };
}

function nest11(release: 'oldest' | 'newest', from: Host['from'], builtOn: number): Host {
  const typescript = release === 'oldest' ? '5.7.2' : '^5.9';
  const tools = { typescript, jest: '^29', '@jest/globals': '^29', 'ts-jest': '^29' };
  const name = `Nest 11, CommonJS, ${release} peers, from ${from}`;
  return { name, format: 'commonjs', from, builtOn, dependencies: { ...peers('first', release), ...tools } };
}

function nest12(release: 'oldest' | 'newest', from: Host['from'], builtOn: number): Host {
  const tools = { typescript: '~6.0', jest: '^30', '@jest/globals': '^30', 'ts-jest': '^29' };
  const name = `Nest 12, ESM, ${release} peers, from ${from}`;
  return { name, format: 'module', from, builtOn, dependencies: { ...peers('last', release), ...tools } };
}

function withoutOptionalPeer(host: Host): Host {
  const { '@opentelemetry/api': _, ...dependencies } = host.dependencies;
  return { ...host, dependencies };
}

export const HOSTS = [
  nest11('oldest', 'tarball', 20),
  nest12('oldest', 'tarball', 20),
  nest11('newest', 'tarball', 24),
  nest12('newest', 'tarball', 22),
  withoutOptionalPeer(nest11('newest', 'git', 20)),
  withoutOptionalPeer(nest12('newest', 'git', 24)),
];

/** The host's configuration files, by name. */
export function filesOf({ format, dependencies }: Host): Record<string, object> {
  const isEsm = format === 'module';
  const jest = {
    testRegex: 'src/.*\\.test\\.ts$',
    transform: { '\\.ts$': ['ts-jest', { useESM: isEsm }] },
    extensionsToTreatAsEsm: isEsm ? ['.ts'] : [],
    moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  };
  const compilerOptions = {
    // TypeScript 5 resolves `commonjs` without `exports`, so the two formats cover both ways to find the types.
    module: isEsm ? 'nodenext' : 'commonjs',
    target: 'es2022',
    types: ['node'],
    strict: true,
    declaration: true,
    isolatedModules: true,
    skipLibCheck: true,
    experimentalDecorators: true,
    emitDecoratorMetadata: true,
    rootDir: 'src',
    outDir: 'dist',
  };
  const exclude = '@opentelemetry/api' in dependencies ? [] : ['src/traced.ts'];
  return {
    'package.json': { name: 'shop', private: true, type: format, dependencies, jest },
    'tsconfig.json': { compilerOptions, include: ['src'], exclude },
  };
}
