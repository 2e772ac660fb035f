import config from '../../jest.config.js';

// Apart from `npm test`, which must pass on a machine with no browser.
export default { ...config, rootDir: '../..', testRegex: '\\.browser\\.ts$' };
