import { Fragment } from "react";
import { t, type Text } from "../../i18n";
import { taskShape, taskTypes, type Shape } from "../../form/schema";

export const dragType = "application/x-tideway-task";

function groupOf(type: string): Text {
  if (["shell", "command", "python", "http", "cmd"].includes(type)) return "Scripts";
  if (["sql", "procedure", "check"].includes(type)) return "Databases";
  if (["noop", "switch", "pipeline", "approval", "advance_date", "fail"].includes(type)) return "Flow";
  return type.startsWith("wait_") ? "Waits" : "Tools";
}

export function Palette({ root, add }: { root: Shape; add: (type: string) => void }) {
  return (
    <div className="card palette" role="group" aria-label={t("Task types")}>
      {[...Map.groupBy(taskTypes(root), groupOf)].map(([group, types]) => (
        <Fragment key={group}>
          <h3>{t(group)}</h3>
          {types.map((type) => (
            <button
              key={type}
              className="plain"
              draggable
              title={taskShape(root).properties?.[type]?.description}
              onDragStart={(e) => e.dataTransfer.setData(dragType, type)}
              onClick={() => add(type)}
            >
              {type}
            </button>
          ))}
        </Fragment>
      ))}
    </div>
  );
}
