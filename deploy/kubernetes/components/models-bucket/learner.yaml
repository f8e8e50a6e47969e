apiVersion: apps/v1
kind: Deployment
metadata:
  name: hpnet-learner
spec:
  template:
    spec:
      containers:
        - name: learner
          volumeMounts:
            - {mountPath: /models, $patch: delete}
      volumes:
        - {name: models, $patch: delete}
