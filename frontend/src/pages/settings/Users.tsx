import { Plus } from "lucide-react";
import { api, useApi, type Schema } from "../../api/client";
import { t } from "../../i18n";
import { Ask } from "../../ui/buttons";
import { Check, Input, type Answers } from "../../ui/forms";
import { Card } from "../../ui/layout";
import { List } from "../../ui/Table";
import { unused } from "./parts";

export function Users() {
  const users = useApi("get", "/users");
  const names = users.data?.items?.map((u) => u.name);
  const set = (name?: string) => async (a: Answers) =>
    api.PUT("/users/{name}", {
      params: { path: { name: name ?? unused(a.text("name"), names) } },
      body: { password: a.optional("password"), admin: a.flag("admin"), disabled: a.flag("disabled") },
    });
  const fields = (u?: Schema["User"]) => (
    <>
      {!u && <Input label={t("Name")} name="name" required />}
      <Input
        label={t("New password")}
        name="password"
        type="password"
        autoComplete="new-password"
        placeholder={u && t("Unchanged")}
      />
      <div className="row">
        <Check label={t("Administrator")} name="admin" defaultChecked={u?.admin} />
        <Check label={t("Disabled")} name="disabled" defaultChecked={u?.disabled} />
      </div>
    </>
  );
  return (
    <Card
      title={t("People")}
      actions={
        <Ask label="Add" icon={Plus} title={t("New person")} verb="Save" act={set()}>
          {fields()}
        </Ask>
      }
    >
      <List
        query={users}
        rowKey={(u) => u.name}
        empty="None"
        columns={[
          [
            "Name",
            (u) => (
              <span className="row">
                <b>{u.name}</b>
                {u.admin && <span className="tag">{t("Administrator")}</span>}
                {u.disabled && <span className="badge warn">{t("Disabled")}</span>}
              </span>
            ),
          ],
          [
            "Signs in with",
            (u) => [u.password && t("Password"), u.oidc && t("Single sign-on")].filter(Boolean).join(", "),
          ],
          [
            null,
            (u) => (
              <Ask label="Change" of={u.name} verb="Save" act={set(u.name)}>
                {fields(u)}
              </Ask>
            ),
          ],
        ]}
      />
    </Card>
  );
}
