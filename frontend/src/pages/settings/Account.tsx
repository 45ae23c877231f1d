import { Copy, Plus } from "lucide-react";
import { useState } from "react";
import { roles, useCaller, type Role } from "../../api/caller";
import { api, useApi, type Schema } from "../../api/client";
import { t } from "../../i18n";
import { Notice } from "../../ui/feedback";
import { Act, Ask } from "../../ui/buttons";
import { Input, Select, type Answers } from "../../ui/forms";
import { Card, When } from "../../ui/layout";
import { List } from "../../ui/Table";
import { Remove } from "./parts";
import { newProjectOf, ProjectName } from "./ProjectName";

/** Tokens lists those that people made, or else the sessions and sign-in links, which have no names. */
function Tokens({
  all,
  named = false,
}: {
  all: { data?: { items: Schema["Token"][] | null }; error: unknown };
  named?: boolean;
}) {
  const remove = (id: string) => api.DELETE("/tokens/{id}", { params: { path: { id } } });
  return (
    <List
      query={{ error: all.error, data: all.data && { items: all.data.items?.filter((k) => !!k.name === named) ?? [] } }}
      rowKey={(k) => k.id}
      empty="None"
      columns={[
        named ? ["Name", (k) => <b>{k.name}</b>] : ["Type", (k) => k.kind],
        ["User", (k) => k.user],
        ["Limits", (k) => [k.project, k.role, ...(k.groups ?? [])].filter(Boolean).join(", ")],
        ["Expires", (k) => <When at={k.expires_at} />],
        [
          null,
          (k) =>
            k.own ? (
              <span className="tag">{t("The server's own")}</span>
            ) : (
              <Remove name={k.name || k.kind} id={k.id} act={() => remove(k.id)} />
            ),
        ],
      ]}
    />
  );
}

export function Account() {
  const { admin } = useCaller();
  const tokens = useApi("get", "/tokens");
  const [secret, setSecret] = useState<string>();
  const make = async (a: Answers) => {
    const groups = a
      .optional("groups")
      ?.split(/[\s,]+/)
      .filter(Boolean);
    const { data } = await api.POST("/tokens", {
      params: { query: newProjectOf(a) },
      body: {
        name: a.text("name"),
        project: a.optional("project"),
        role: a.optional("role") as Role | undefined,
        groups,
        expires_at: a.optional("expires") && new Date(`${a.text("expires")}T23:59:59`).toISOString(),
      },
    });
    setSecret(data?.secret);
  };
  return (
    <>
      {secret && (
        <Notice tone="good">
          {t("Copy the token now. It is not shown again.")} <code className="whole">{secret}</code>{" "}
          {isSecureContext && <Act label="Copy" icon={Copy} act={() => navigator.clipboard.writeText(secret)} />}
        </Notice>
      )}
      <Card
        title={t("Tokens")}
        actions={
          <>
            <Ask
              label="Change password"
              act={(a) => api.PUT("/me/password", { body: { current: a.text("current"), new: a.text("new") } })}
            >
              <Input label={t("Password")} name="current" type="password" autoComplete="current-password" required />
              <Input label={t("New password")} name="new" type="password" autoComplete="new-password" required />
            </Ask>
            <Ask label="New token" icon={Plus} verb="Create" act={make}>
              <Input label={t("Name")} name="name" required />
              <ProjectName label={t("Only in project")} />
              <Select label={t("At most the role")} name="role" options={["", ...roles]} />
              <Input label={t("Expires")} name="expires" type="date" hint={t("By default, in 90 days.")} />
              {admin && (
                <Input label={t("Worker groups")} name="groups" hint={t("Naming any makes it a worker's token.")} />
              )}
            </Ask>
          </>
        }
      >
        <Tokens all={tokens} named />
      </Card>
      <Card title={t("Sessions")}>
        <Tokens all={tokens} />
      </Card>
    </>
  );
}
