import { Fragment } from "react";
import { families, familyOf } from "../../graph/families";
import { t } from "../../i18n";
import { taskShape, type Shape } from "../../form/schema";

export const dragType = "application/x-tideway-task";

export function Palette({ root, types, add }: { root: Shape; types: string[]; add: (type: string) => void }) {
  return (
    <div className="card palette" role="group" aria-label={t("Task types")}>
      {families.map((family) => (
        <Fragment key={family.name}>
          <h3>{t(family.name)}</h3>
          {types
            .filter((type) => familyOf(type) === family)
            .map((type) => (
              <button
                key={type}
                className="plain"
                draggable
                title={taskShape(root, type).properties?.[type]?.description}
                onDragStart={(e) => e.dataTransfer.setData(dragType, type)}
                onClick={() => add(type)}
              >
                <family.icon className="muted" />
                {type}
              </button>
            ))}
        </Fragment>
      ))}
    </div>
  );
}
