import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { Test, type TestingModule } from '@nestjs/testing';
import { XFetchCacheModule } from 'nestjs-xfetch';
import { Prices } from './prices.js';

let app: TestingModule;
let prices: Prices;

beforeEach(async () => {
  jest.useFakeTimers();
  const imports = [XFetchCacheModule.forRoot({ redis: false })];
  app = await Test.createTestingModule({ imports, providers: [Prices] }).compile();
  await app.init();
  prices = app.get(Prices);
});

afterEach(async () => {
  await app.close();
  jest.useRealTimers();
});

test('a price is loaded once, and again after its TTL', async () => {
  const first = await prices.find(7);
  await jest.advanceTimersByTimeAsync(1000);
  expect(await prices.find(7)).toStrictEqual(first);
  expect(prices.loads).toBe(1);

  await jest.advanceTimersByTimeAsync(2001);
  await prices.find(7);
  expect(prices.loads).toBe(2);
});

test('a read just before expiry gets the old price and refreshes it', async () => {
  const first = await prices.find(7);
  await jest.advanceTimersByTimeAsync(2995);
  expect(await prices.find(7)).toStrictEqual(first);
  await jest.advanceTimersByTimeAsync(1);
  expect(prices.loads).toBe(2);
});

test('a change evicts the price', async () => {
  await prices.find(7);
  await prices.change(7);
  await prices.find(7);
  expect(prices.loads).toBe(2);
});
