import { ChurnMap } from './churn-map.js';

test('entries outlive the renewals that the churn around them causes', () => {
  const map = new ChurnMap<number, string>();
  map.set(-1, 'lasting');
  for (let key = 0; key < 2000; key++) {
    map.set(key, 'brief');
    if (key > 0) map.delete(key - 1);
  }
  expect(map.entries()).toEqual([
    [-1, 'lasting'],
    [1999, 'brief'],
  ]);
});
