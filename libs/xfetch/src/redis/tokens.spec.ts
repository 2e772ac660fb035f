import { Tokens } from './tokens.js';

test('tokens start again rather than grow a 14th digit', () => {
  const tokens = new Tokens(1e13 - 50);
  expect([tokens.take(40), tokens.take(40), tokens.take(1)]).toEqual([1e13 - 50, 1e12, 1e12 + 40]);
});
