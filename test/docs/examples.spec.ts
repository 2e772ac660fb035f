import { resolve } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import ts from 'typescript';
import { examplesOf, PAGES, proseOf } from './pages.js';

const INDEX = resolve('libs/xfetch/src/index.ts');
const MISUSE = resolve('docs/misuse.ts');

const filesOf = (page: string) => examplesOf(page).map((text, i) => [resolve(`${page}.${i + 1}.ts`), text] as const);
let program: ts.Program;

beforeAll(() => {
  const texts = new Map(PAGES.flatMap(filesOf));
  texts.set(MISUSE, "import { XFetchCacheModule } from 'nestjs-xfetch'; XFetchCacheModule.forRoot({ redis: true });");
  const { config } = ts.readConfigFile('tsconfig.json', (path) => ts.sys.readFile(path));
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, process.cwd());
  options.moduleDetection = ts.ModuleDetectionKind.Force;
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => texts.get(path) ?? ts.sys.readFile(path);
  program = ts.createProgram([...texts.keys()], options, host);
}, 300_000);

function errorsOf(path: string) {
  const file = program.getSourceFile(path)!;
  return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map((error) => {
    const { line } = file.getLineAndCharacterOfPosition(error.start ?? 0);
    return `line ${line + 1}: ${ts.flattenDiagnosticMessageText(error.messageText, '\n')}`;
  });
}

test.each(PAGES.filter((page) => examplesOf(page).length > 0))('each example in %s compiles by itself', (page) => {
  expect(filesOf(page).flatMap(([path]) => errorsOf(path))).toEqual([]);
});

test('an example that misuses the library does not compile', () => {
  expect(errorsOf(MISUSE)).toEqual([expect.stringContaining("Type 'true' is not assignable")]);
});

test.each(['XFetchOptions', 'CachedOptions', 'ComputeOptions', 'EvictOptions', 'XFetchCacheService'])(
  'the reference names every public member of %s',
  (name) => {
    const checker = program.getTypeChecker();
    const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(INDEX)!)!);
    const type = checker.getDeclaredTypeOfSymbol(exported.find((symbol) => symbol.name === name)!);
    const members = type
      .getProperties()
      .filter((member) => !(ts.getCombinedModifierFlags(member.valueDeclaration!) & ts.ModifierFlags.Private));
    const named = [...proseOf('docs/options.md').matchAll(/`(\w+)[`.(]/g)].map(([, word]) => word);

    expect(members).not.toEqual([]);
    expect(members.map((member) => member.name).filter((member) => !named.includes(member))).toEqual([]);
  },
);
