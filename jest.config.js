export default {
  roots: ['libs', 'apps', 'scripts', 'test'].map((folder) => `<rootDir>/${folder}`),
  testRegex: '\\.spec\\.ts$',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['ts-jest', { useESM: true, diagnostics: { ignoreCodes: [151002] } }] },
  moduleNameMapper: {
    '^nestjs-xfetch$': '<rootDir>/libs/xfetch/src/index.ts',
    '^nestjs-xfetch/otel$': '<rootDir>/libs/xfetch/src/otel.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
  reporters: ['default', '<rootDir>/test/support/totals-reporter.js'],
  testTimeout: 60_000,
  // Suites start servers and pods of their own, which need the other cores.
  maxWorkers: 1,
};
