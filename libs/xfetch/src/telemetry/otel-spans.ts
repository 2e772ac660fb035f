import { isSpanContextValid, SpanKind, SpanStatusCode, trace, type Tracer as OtelTracer } from '@opentelemetry/api';
import { describe, type Tracer } from '../core/events.js';

/** A miss is a child of its caller's span. A refresh outlives its read, so it begins a trace that links back to it. */
export function traceLoads(tracer: OtelTracer): Tracer {
  return {
    capture() {
      const span = trace.getActiveSpan()?.spanContext();
      return span && { traceId: span.traceId, spanId: span.spanId, flags: `${span.traceFlags}` };
    },

    span(name, cause, link, load) {
      const read = link && { traceId: link.traceId, spanId: link.spanId, traceFlags: Number(link.flags) };
      const options = {
        root: cause !== 'miss',
        kind: cause === 'worker' ? SpanKind.CONSUMER : SpanKind.INTERNAL,
        attributes: { 'xfetch.name': name, 'xfetch.cause': cause },
        links: read && isSpanContextValid(read) ? [{ context: read }] : [],
      };
      return tracer.startActiveSpan(`${cause === 'miss' ? 'load' : 'refresh'} ${name}`, options, async (span) => {
        try {
          return await load();
        } catch (error) {
          span.setStatus({ code: SpanStatusCode.ERROR, message: describe(error) });
          throw error;
        } finally {
          span.end();
        }
      });
    },
  };
}
