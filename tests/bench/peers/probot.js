// A Probot that reads the config, the files and earlier comments, and then posts. With IDLE=1 it does nothing.
import { pino } from "pino";
import { Probot, ProbotOctokit, Server } from "probot";

const env = process.env;
// A subclass, because Probot lays its own throttle options over any that are given as defaults.
class Octokit extends ProbotOctokit {
  constructor(options) {
    super({ ...options, throttle: { enabled: false } });
  }
}
const settings = { appId: env.GH_APP_ID, privateKey: env.GH_PRIVATE_KEY, secret: env.GH_SECRET, logLevel: "warn" };
const server = new Server({
  host: env.HOST,
  port: Number(env.PORT),
  webhookPath: "/webhook",
  log: pino({ level: "warn" }),
  Probot: Probot.defaults({ ...settings, baseUrl: env.GH_API_URL, Octokit }),
});

await server.load((app) => {
  app.on("pull_request.opened", async (context) => {
    if (env.IDLE) return;
    const { issues, pulls } = context.octokit.rest;
    const config = await context.config("usher.yml");
    const files = await context.octokit.paginate(pulls.listFiles, context.pullRequest({ per_page: 100 }));
    const comments = await context.octokit.paginate(issues.listComments, context.issue({ per_page: 100 }));
    if (!comments.some((comment) => comment.body.startsWith("<!--peer-->"))) {
      await issues.createComment(context.issue({ body: `<!--peer-->${config.welcome.message} ${files.length}` }));
    }
  });
});
await server.start();
