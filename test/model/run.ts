import { parseArgs } from 'node:util';
import { runSchedule, type Sabotage, Tally } from './schedule.js';

const { values } = parseArgs({
  options: {
    schedules: { type: 'string', default: '1000000' },
    seed: { type: 'string', default: '1' },
    without: { type: 'string' },
  },
});
const [schedules, firstSeed] = [Number(values.schedules), Number(values.seed)];
if (!(schedules > 0) || !Number.isInteger(firstSeed)) throw new Error('--schedules and --seed must be whole numbers');

const tally = new Tally();
for (let done = 1; done <= schedules; done++) {
  const [breach] = await runSchedule(firstSeed + done - 1, tally, values.without as Sabotage | undefined);
  if (breach) {
    console.log(breach);
    process.exit(1);
  }
  if (done % 50_000 === 0) console.error(`${done} schedules`);
}
console.log(JSON.stringify(Object.assign({ schedules }, tally)));
