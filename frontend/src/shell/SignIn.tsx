import { api, useAction, useApi } from "../api/client";
import { t } from "../i18n";
import { Failure } from "../ui/feedback";
import { Answers, Input, whilePending } from "../ui/forms";
import { Brand, Preferences } from "./Navigation";

export function SignIn() {
  const methods = useApi("get", "/auth/methods", {}, { staleTime: Infinity });
  const signIn = useAction(async (a: Answers) => {
    await api.POST("/auth/sign-in", { body: { user: a.text("user").trim(), password: a.text("password") } });
    // Nothing that was read for the last user may stay in memory.
    location.reload();
  });
  return (
    <main className="sign-in">
      <form
        className="card stack"
        onSubmit={(e) => {
          e.preventDefault();
          signIn.mutate(new Answers(new FormData(e.currentTarget)));
        }}
      >
        <Brand />
        <Input label={t("User")} name="user" autoComplete="username" required autoFocus />
        <Input label={t("Password")} name="password" type="password" autoComplete="current-password" required />
        <Failure error={signIn.isIdle ? methods.data?.refusal : signIn.error} />
        <button className="primary" {...whilePending(signIn)}>
          {t("Sign in")}
        </button>
        {methods.data?.oidc && (
          <a className="button" href="/api/v1/auth/oidc">
            {t("Use single sign-on")}
          </a>
        )}
        <small>
          {t("No password yet? Open the link that this command prints:")} <code>tideway sign-in</code>
        </small>
      </form>
      <div className="row">
        <Preferences />
      </div>
    </main>
  );
}
