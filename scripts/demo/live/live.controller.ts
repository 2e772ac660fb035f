import { createReadStream } from 'node:fs';
import {
  Body,
  Controller,
  Get,
  NotFoundException,
  Param,
  ParseBoolPipe,
  Post,
  Put,
  StreamableFile,
} from '@nestjs/common';
import { strategyPipe } from '../pods/comparison.controller.js';
import type { Strategy } from '../pods/messages.js';
import { ControlRoom, type LiveState, type PriceChange } from './control-room.js';

// This file runs from build/, and the page's files are not compiled.
const own = (name: string): URL => new URL(`../../../../scripts/demo/live/public/${name}`, import.meta.url);
const uplot = (name: string): URL => new URL(import.meta.resolve(`uplot/dist/${name}`));

const FILES = new Map([
  ['page.js', { url: own('page.js'), type: 'text/javascript' }],
  ['charts.js', { url: own('charts.js'), type: 'text/javascript' }],
  ['page.css', { url: own('page.css'), type: 'text/css' }],
  ['uplot.js', { url: uplot('uPlot.esm.js'), type: 'text/javascript' }],
  ['uplot.css', { url: uplot('uPlot.min.css'), type: 'text/css' }],
]);

@Controller()
export class LiveController {
  constructor(private readonly room: ControlRoom) {}

  @Get()
  page(): StreamableFile {
    return new StreamableFile(createReadStream(own('index.html')), { type: 'text/html; charset=utf-8' });
  }

  @Get('files/:name')
  file(@Param('name') name: string): StreamableFile {
    const file = FILES.get(name);
    if (!file) throw new NotFoundException();
    return new StreamableFile(createReadStream(file.url), { type: file.type });
  }

  @Get('state')
  state(): LiveState {
    return this.room.state();
  }

  @Put('strategy')
  setStrategy(@Body('value', strategyPipe) strategy: Strategy): void {
    this.room.setStrategy(strategy);
  }

  @Put('load-running')
  setLoadRunning(@Body('value', ParseBoolPipe) running: boolean): void {
    this.room.setLoadRunning(running);
  }

  @Put('worker-running')
  setWorkerRunning(@Body('value', ParseBoolPipe) running: boolean): Promise<void> {
    return this.room.setWorkerRunning(running);
  }

  @Put('redis-frozen')
  setRedisFrozen(@Body('value', ParseBoolPipe) frozen: boolean): void {
    this.room.setRedisFrozen(frozen);
  }

  @Post('price-change')
  changePrice(): Promise<PriceChange> {
    return this.room.changePrice();
  }
}
